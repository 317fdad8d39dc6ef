#pragma once

#include <deque>
#include <vector>

#include "taper/runtime/delegate.h"
#include "taper/support/heap_allocator.h"
#include "taper/support/shared_bytes.h"

namespace taper::backends::neutron {

using Integers = std::vector<int8_t>;

/// Loads a blob, calls it once and unloads it.
class DelegateCall : runtime::NamedData {
 public:
  void add(const Shape& shape, Integers elements) {
    Integers& kept = values.emplace_back(std::move(elements));
    args_.push_back(&slots_.emplace_back(&tensors_.emplace_back(DType::i8, shape, kept.data(), kept.size())));
  }

  Status run(runtime::DelegateLoader& loader, Bytes blob) {
    const SharedBytes aligned = SharedBytes::copy_of(blob);
    TAPER_ASSIGN(runtime::Delegate* const delegate, loader.load({aligned.bytes, *this, args_}, allocator_));
    const Status status = delegate->run(args_, nullptr);
    loader.unload(delegate);
    return status;
  }

  std::deque<Integers> values;

 private:
  std::optional<Bytes> find(std::string_view /*key*/) const override { return std::nullopt; }
  void done_with(Bytes /*bytes*/) const override {}

  HeapAllocator allocator_;
  std::deque<Tensor> tensors_;
  std::deque<EValue> slots_;
  std::vector<EValue*> args_;
};

}  // namespace taper::backends::neutron
