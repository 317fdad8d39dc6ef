#include "taper/backends/cortex_m/kernels/kernel.h"

namespace taper::backends::cortex_m {

Kernels all_kernels() {
  static constexpr const Kernel* kernels[] = {&taper_cortex_m_quantize,
                                              &taper_cortex_m_dequantize,
                                              &taper_cortex_m_linear,
                                              &taper_cortex_m_convolution,
                                              &taper_cortex_m_depthwise,
                                              &taper_cortex_m_max_pool,
                                              &taper_cortex_m_average_pool,
                                              &taper_cortex_m_add,
                                              &taper_cortex_m_multiply,
                                              &taper_cortex_m_table,
                                              &taper_cortex_m_softmax,
                                              &taper_cortex_m_copy,
                                              nullptr};
  return kernels;
}

const Kernel* find_kernel(Kernels kernels, KernelId id) {
  while (*kernels != nullptr && (*kernels)->id != id) ++kernels;
  return *kernels;
}

bool holds(const Place& place, std::initializer_list<int32_t> sizes) {
  // Loops over channels may count a few vectors past the end.
  constexpr int32_t largest = INT32_MAX / 2;
  int32_t product = 1;
  for (const int32_t size : sizes) {
    if (size < 1 || __builtin_mul_overflow(product, size, &product)) return false;
  }
  return product <= largest && static_cast<uint32_t>(product) == place.bytes;
}

}  // namespace taper::backends::cortex_m
