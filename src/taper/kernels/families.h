#pragma once

#include <span>

#include "taper/kernels/kernel.h"

namespace taper::kernels {

// The kernels of each source file. A program that calls only some of these, and not `all_kernels`, links only those.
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
