#pragma once

#include <span>
#include <string_view>

#include "taper/backends/cortex_m/format/blob.h"

namespace taper::backends::cortex_m {

/// The starts of a step's places.
struct Buffers {
  const int8_t* inputs[2];
  int8_t* result;
  int8_t* scratch;
};

}  // namespace taper::backends::cortex_m

/// One integer kernel. Its C symbol is `taper_cortex_m_` and its name, so that firmware links only those that it lists.
struct taper_cortex_m_kernel {
  taper::backends::cortex_m::KernelId id;
  std::string_view name;
  /// Whether `run` would stay within the step's places. The parameters are untrusted.
  bool (*fits)(const taper::backends::cortex_m::Step& step, const std::byte* parameters);
  void (*run)(const std::byte* parameters, const taper::backends::cortex_m::Buffers& buffers);
};

extern "C" const taper_cortex_m_kernel taper_cortex_m_quantize, taper_cortex_m_dequantize, taper_cortex_m_linear,
    taper_cortex_m_convolution, taper_cortex_m_depthwise, taper_cortex_m_max_pool, taper_cortex_m_average_pool,
    taper_cortex_m_add, taper_cortex_m_multiply, taper_cortex_m_table, taper_cortex_m_softmax, taper_cortex_m_copy;

namespace taper::backends::cortex_m {

using Kernel = taper_cortex_m_kernel;
/// A list that ends with null.
using Kernels = const Kernel* const*;

Kernels all_kernels();
/// Null if the list lacks it.
const Kernel* find_kernel(Kernels kernels, KernelId id);

/// A kernel whose two functions take their parameters by type.
template <class Parameters, bool (*fits)(const Parameters&, const Step&),
          void (*run)(const Parameters&, const Buffers&)>
constexpr Kernel make_kernel(KernelId id, std::string_view name) {
  return {id, name,
          [](const Step& step, const std::byte* parameters) {
            return step.parameters.bytes >= sizeof(Parameters) &&
                   fits(*reinterpret_cast<const Parameters*>(parameters), step);
          },
          [](const std::byte* parameters, const Buffers& buffers) {
            run(*reinterpret_cast<const Parameters*>(parameters), buffers);
          }};
}

#define TAPER_CORTEX_M_KERNEL(name, ...) \
  extern "C" constexpr Kernel taper_cortex_m_##name = make_kernel<__VA_ARGS__>(KernelId::name, #name)

/// Whether the sizes are positive, and their product is the size of `place`, which a 32-bit index can span.
bool holds(const Place& place, std::initializer_list<int32_t> sizes);

}  // namespace taper::backends::cortex_m
