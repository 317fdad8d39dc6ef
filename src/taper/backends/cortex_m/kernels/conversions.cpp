// To and from float32, in the very arithmetic of PyTorch's `quantized_decomposed`.

#include <cstring>

#include "taper/backends/cortex_m/format/parameters.h"
#include "taper/backends/cortex_m/kernels/kernel.h"

namespace taper::backends::cortex_m {
namespace {

bool conversion_fits(const Conversion& conversion, const Place& integers, const Place& reals) {
  const auto is_int8 = [](int32_t number) { return number >= INT8_MIN && number <= INT8_MAX; };
  const auto& [zero_point, low, high] = conversion.limits;
  return holds(integers, {conversion.count}) && holds(reals, {conversion.count, sizeof(float)}) &&
         is_int8(zero_point) && is_int8(low) && is_int8(high);
}

bool quantize_fits(const Conversion& conversion, const Step& step) {
  return conversion_fits(conversion, step.result, step.inputs[0]);
}

void run_quantize(const Conversion& conversion, const Buffers& buffers) {
  // Adding this rounds a small number to the nearest integer, ties to even.
  constexpr float rounder = 0x1.8p23F;
  const Limits limits = conversion.limits;
  const auto low = static_cast<float>(limits.min - limits.zero_point);
  const auto high = static_cast<float>(limits.max - limits.zero_point);
  for (int32_t i = 0; i < conversion.count; ++i) {
    float real = 0;
    std::memcpy(&real, buffers.inputs[0] + i * sizeof(real), sizeof(real));
    const float steps = __builtin_isnan(real * conversion.factor) ? 0 : real * conversion.factor;
    const float limited = steps < low ? low : steps > high ? high : steps;
    buffers.result[i] = static_cast<int8_t>(static_cast<int32_t>(limited + rounder - rounder) + limits.zero_point);
  }
}

bool dequantize_fits(const Conversion& conversion, const Step& step) {
  return conversion_fits(conversion, step.inputs[0], step.result);
}

void run_dequantize(const Conversion& conversion, const Buffers& buffers) {
  for (int32_t i = 0; i < conversion.count; ++i) {
    const float real = static_cast<float>(buffers.inputs[0][i] - conversion.limits.zero_point) * conversion.factor;
    std::memcpy(buffers.result + i * sizeof(real), &real, sizeof(real));
  }
}

}  // namespace

TAPER_CORTEX_M_KERNEL(quantize, Conversion, quantize_fits, run_quantize);
TAPER_CORTEX_M_KERNEL(dequantize, Conversion, dequantize_fits, run_dequantize);

}  // namespace taper::backends::cortex_m
