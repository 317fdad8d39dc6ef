#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "taper/base/allocator.h"
#include "taper/base/bytes.h"
#include "taper/kernels/kernel.h"
#include "taper/runtime/delegate.h"

namespace taper::runtime {

/// The owner of a mapped file, who can drop pages that are no longer needed. They stay readable.
class PageOwner {
 public:
  virtual void done_with(Bytes bytes) const = 0;

 protected:
  ~PageOwner() = default;
};

/// All that the runtime takes from its caller. What it refers to must outlive the loaded program.
struct Environment {
  Allocator& allocator;
  std::span<const kernels::Kernel> kernels;
  std::span<DelegateLoader* const> loaders;
  /// The contents of .ptd files.
  std::span<const Bytes> data_files;
  const PageOwner* pages = nullptr;
  /// The most that the program may ask for: tensors, scratch and tables. Delegates keep their own accounts.
  size_t memory_limit = SIZE_MAX;
  /// The most loop iterations in one call, so that no file can run for ever.
  uint64_t loop_limit = 10'000'000;
};

}  // namespace taper::runtime
