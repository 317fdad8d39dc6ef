#pragma once

#include <span>

#include "taper/kernels/kernel.h"

namespace taper::kernels {

// The kernels of each source file.
std::span<const Kernel> attention_kernels();
std::span<const Kernel> binary_kernels();
std::span<const Kernel> convolution_kernels();
std::span<const Kernel> factory_kernels();
std::span<const Kernel> fourier_kernels();
std::span<const Kernel> gather_kernels();
std::span<const Kernel> index_kernels();
std::span<const Kernel> join_kernels();
std::span<const Kernel> layout_kernels();
std::span<const Kernel> matmul_kernels();
std::span<const Kernel> norm_kernels();
std::span<const Kernel> pad_kernels();
std::span<const Kernel> pool_kernels();
std::span<const Kernel> quantized_kernels();
std::span<const Kernel> random_kernels();
std::span<const Kernel> recurrence_kernels();
std::span<const Kernel> reduce_kernels();
std::span<const Kernel> resample_kernels();
std::span<const Kernel> sample_kernels();
std::span<const Kernel> scalar_kernels();
std::span<const Kernel> scan_kernels();
std::span<const Kernel> strided_kernels();
std::span<const Kernel> unary_kernels();

}  // namespace taper::kernels

/// Defines one of the functions above. `TABLE(KERNEL)` calls `KERNEL(space, operator, overload, run[, scratch_bytes])`
/// for each kernel. Each also gets a C symbol of its own, such as `taper_kernel_aten_add_out`, so that firmware links
/// only those that it names.
#define TAPER_KERNEL_FAMILY(function, TABLE)                     \
  TABLE(TAPER_KERNEL_SYMBOL)                                     \
  std::span<const Kernel> function() {                           \
    static constexpr Kernel table[] = {TABLE(TAPER_KERNEL_ROW)}; \
    return table;                                                \
  }
#define TAPER_KERNEL_SYMBOL(space, op, overload, ...)                         \
  extern "C" constexpr taper_kernel taper_kernel_##space##_##op##_##overload{ \
      {sizeof(#overload) > 1 ? #space "::" #op "." #overload : #space "::" #op, __VA_ARGS__}};
#define TAPER_KERNEL_ROW(space, op, overload, ...) taper_kernel_##space##_##op##_##overload.kernel,
