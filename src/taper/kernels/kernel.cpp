#include "taper/kernels/kernel.h"

#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

constexpr std::span<const Kernel> (*families[])() = {
    attention_kernels, binary_kernels,    convolution_kernels, factory_kernels,    fourier_kernels, gather_kernels,
    index_kernels,     join_kernels,      layout_kernels,      matmul_kernels,     norm_kernels,    pad_kernels,
    pool_kernels,      quantized_kernels, random_kernels,      recurrence_kernels, reduce_kernels,  resample_kernels,
    sample_kernels,    scalar_kernels,    scan_kernels,        strided_kernels,    unary_kernels,
};

/// The families end to end, without a heap.
class Catalogue {
 public:
  Catalogue() {
    for (const auto family : families) {
      for (const Kernel& kernel : family()) {
        if (count_ == capacity) __builtin_trap();
        kernels_[count_++] = kernel;
      }
    }
  }

  std::span<const Kernel> kernels() const { return {kernels_, count_}; }

 private:
  static constexpr size_t capacity = 384;
  Kernel kernels_[capacity] = {};
  size_t count_ = 0;
};

}  // namespace

std::span<const Kernel> all_kernels() {
  static const Catalogue catalogue;
  return catalogue.kernels();
}

const Kernel* find_kernel(std::span<const Kernel> kernels, std::string_view name) {
  for (const Kernel& kernel : kernels) {
    if (kernel.name == name) return &kernel;
  }
  return nullptr;
}

}  // namespace taper::kernels
