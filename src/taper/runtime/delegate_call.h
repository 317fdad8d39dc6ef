#pragma once

#include <span>

#include "taper/runtime/delegate.h"
#include "taper/runtime/load_context.h"

namespace taper::runtime {

DelegateLoader* find_loader(std::span<DelegateLoader* const> loaders, std::string_view id);

/// One of a method's delegates. Its first call loads it.
struct LoadedDelegate {
  static constexpr size_t narrow_size = 8;

  DelegateLoader* loader = nullptr;
  Delegate* delegate = nullptr;
};

/// One call of a delegate.
///
/// The program's tensors are all row-major here, but a delegate was built for the dim order in the file. So it gets
/// each channels-last argument as a copy whose axes are in that order.
class DelegateCall {
 public:
  static constexpr size_t narrow_size = 20;

  Status load(const pte::wire::Delegate& stored, LoadedDelegate& loaded, EValue::List args, LoadContext& context);
  Status run(Tracer* tracer);

 private:
  struct Reordered {
    static constexpr size_t narrow_size = 192;

    EValue* source = nullptr;
    const uint8_t* dim_order = nullptr;
    int rank = 0;
    Tensor copy;
    EValue slot;
  };

  Status reorder_arguments(Memory& memory);

  Delegate* delegate_ = nullptr;
  EValue::List args_;
  std::span<Reordered> reordered_;
};

}  // namespace taper::runtime
