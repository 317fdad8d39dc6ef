#pragma once

// The constants of a quantized layer.

#include <string_view>
#include <vector>

#include "taper/ir/value.h"

namespace taper::partition {

/// A dequantized constant. It has one scale and zero point, or one of each for each index along `axis`.
struct Dequantized {
  static std::optional<Dequantized> of(ir::Value real);

  const HostTensor* integers;
  std::vector<float> scales;
  std::vector<int64_t> zero_points;
  int64_t axis = 0;
};

/// Whether it is a constant, perhaps a quantized one. A dequantize node is always in its user's partition.
bool is_weight(ir::Value value);

/// The numbers of a bias that is stored in float, in integers or not at all. A refusal names `backend`.
std::vector<double> real_bias(ir::MaybeValue bias, int64_t channels, std::string_view backend);

}  // namespace taper::partition
