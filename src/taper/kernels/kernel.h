#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "taper/base/evalue.h"
#include "taper/base/status.h"

namespace taper::kernels {

/// A plain implementation of one operator, called as a .pte file calls it: every argument of the schema in order,
/// then the outputs, then usually one more slot that repeats the result (`KernelCall` in docs/formats.md).
///
/// A kernel trusts nothing. It checks kinds, dtypes, shapes and indices, and resizes its own outputs.
struct Kernel {
  /// As in the file: "aten::add.out", or "aten::copy_" for an empty overload.
  std::string_view name;
  Status (*run)(EValue::List args, std::span<std::byte> scratch);
  /// The working memory that `run` needs for arguments of these sizes. Null if it never needs any.
  size_t (*scratch_bytes)(EValue::List args) = nullptr;
};

/// Every kernel. A small device gives the runtime a shorter list instead.
std::span<const Kernel> all_kernels();

const Kernel* find_kernel(std::span<const Kernel> kernels, std::string_view name);

}  // namespace taper::kernels

/// A kernel, as C code refers to it.
struct taper_kernel {
  taper::kernels::Kernel kernel;
};
