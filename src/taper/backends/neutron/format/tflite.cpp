#include "taper/backends/neutron/format/tflite.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace taper::backends::neutron::tflite {

std::string Operator::name() const {
  if (op == Op::CUSTOM) return custom_name;
  const std::string known = wire::EnumNameOp(op);
  return known.empty() ? fmt::format("operator number {}", static_cast<int>(op)) : known;
}

int64_t product(const Sizes& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

std::pair<int32_t, int32_t> bounds_of(Activation activation, const Quantization& result) {
  const auto quantized = [&](float real) {
    const double integer = std::round(real / result.scale()) + static_cast<double>(result.zero_point);
    return static_cast<int32_t>(std::clamp<double>(integer, INT8_MIN, INT8_MAX));
  };
  switch (activation) {
    case Activation::relu: return {quantized(0), INT8_MAX};
    case Activation::relu_n1_to_1: return {quantized(-1), quantized(1)};
    case Activation::relu6: return {quantized(0), quantized(6)};
    case Activation::none: break;
  }
  return {INT8_MIN, INT8_MAX};
}

int64_t same_padding(int64_t size, int64_t extent, int64_t stride) {
  const int64_t last_start = (size - 1) / stride * stride;
  return std::max<int64_t>(last_start + extent - size, 0) / 2;
}

}  // namespace taper::backends::neutron::tflite
