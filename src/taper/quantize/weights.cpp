#include "taper/quantize/weights.h"

#include <bit>
#include <cmath>

#include "taper/support/error.h"

namespace taper::quantize {
namespace {

using Floats = std::span<const float>;

Floats part_of(const HostTensor& tensor, int64_t first, int64_t count) {
  return {tensor.data<float>() + first, static_cast<size_t>(count)};
}

struct Magnitudes {
  float largest = 0;
  double sum = 0;

  void add(Floats weights) {
    for (const float weight : weights) {
      largest = std::max(largest, std::abs(weight));
      sum += std::abs(weight);
    }
    require(std::isfinite(sum), "its weight holds NaN or infinity; --keep-float leaves a layer as it is");
  }
  double int8_scale() const { return largest / static_cast<double>(int8_weights.max); }
};

/// Returns the sum of the errors. The scale must span the weights.
double round_to_int8(Floats weights, float scale, int8_t* integers) {
  const float inverse = 1 / scale;
  double error = 0;
  for (const float weight : weights) {
    const float steps = rounded(weight * inverse);
    *integers++ = static_cast<int8_t>(steps);
    error += steps * scale - weight;
  }
  return error;
}

float int4_steps(float weight, float inverse) { return std::min(std::max(rounded(weight * inverse), -8.0F), 7.0F); }

float nearest_bfloat16(float scale) {
  return std::bit_cast<float>((std::bit_cast<uint32_t>(scale) + 0x8000U) & 0xffff0000U);
}

/// With 16 levels, clipping a group's largest weight a little usually gains more on the rest than it loses.
float best_int4_scale(Floats weights) {
  constexpr size_t tries = 8;
  float spanning = 0;
  for (const float weight : weights) spanning = std::max({spanning, weight * (1 / 7.0F), weight * (-1 / 8.0F)});
  float scales[tries], inverses[tries], errors[tries] = {};
  for (size_t i = 0; i < tries; ++i) {
    scales[i] = nearest_bfloat16(valid_scale(spanning * (1.02 - 0.025 * static_cast<double>(i))));
    inverses[i] = 1 / scales[i];
  }
  for (const float weight : weights) {
    for (size_t i = 0; i < tries; ++i) {
      const float error = int4_steps(weight, inverses[i]) * scales[i] - weight;
      errors[i] += error * error;
    }
  }
  return scales[std::min_element(errors, errors + tries) - errors];
}

/// A layer's weight as filters: one for each pair of an output channel and an input channel that it reads.
class Filters {
 public:
  explicit Filters(const Layer& layer)
      : layer_(layer), weight_(*layer.weight.constant()), rows_(weight_.shape()[0]), columns_(weight_.shape()[1]) {}

  int64_t output_channels() const { return layer_.transposed ? columns_ * layer_.groups : rows_; }

  /// Calls `visit(output channel, input channel, taps)`.
  template <class Visit>
  void each(const Visit& visit) const {
    const int64_t taps = weight_.numel() / (rows_ * columns_);
    for (int64_t row = 0; row < rows_; ++row) {
      const int64_t group_start = row / (rows_ / layer_.groups) * columns_;
      for (int64_t column = 0; column < columns_; ++column) {
        const int64_t other = group_start + column;
        visit(layer_.transposed ? other : row, layer_.transposed ? row : other,
              part_of(weight_, (row * columns_ + column) * taps, taps));
      }
    }
  }

 private:
  const Layer& layer_;
  const HostTensor& weight_;
  int64_t rows_, columns_;
};

double channel_scale(const Magnitudes& weights, double bias, const LayerContext& context) {
  // An accumulator has 32 bits, or with int16 activations at least 40.
  const double room = 0.99 * (context.activations.dtype == DType::i8 ? 0x1p31 : 0x1p39);
  // Rounding at most doubles a weight, and so its error, which bias correction adds, is at most the weight.
  const double worst_sum = std::abs(bias) / context.input_scale + 3 * context.activations.steps() * weights.sum;
  // Any finer, a step could not show in the result, and the factor that rescales the sum would underflow.
  const double finest = 0x1p-16 / context.activations.steps() * context.output_scale / context.input_scale;
  // Where the bias itself has 32 bits, half of its range is left for its correction.
  const double for_bias = context.activations.dtype == DType::u16 ? std::abs(bias) / context.input_scale / 0x1p30 : 0;
  return valid_scale(std::max({weights.int8_scale(), worst_sum / room, finest, for_bias}));
}

std::vector<double> channel_scales(const Filters& filters, std::span<const double> bias, const LayerContext& context) {
  std::vector<Magnitudes> magnitudes(bias.size());
  filters.each([&](int64_t output, int64_t /*input*/, Floats taps) { magnitudes[output].add(taps); });
  std::vector<double> scales;
  for (size_t i = 0; i < bias.size(); ++i) {
    require(std::isfinite(bias[i]), "its bias holds NaN or infinity; --keep-float leaves a layer as it is");
    scales.push_back(channel_scale(magnitudes[i], bias[i], context));
  }
  if (!context.per_channel) scales.assign(scales.size(), *std::max_element(scales.begin(), scales.end()));
  return scales;
}

}  // namespace

GroupedWeight int8_rows(const HostTensor& matrix) {
  const int64_t rows = matrix.shape()[0], columns = matrix.shape()[1];
  GroupedWeight result{HostTensor::allocate(DType::i8, matrix.shape()), HostTensor::allocate(DType::f32, {rows, 1})};
  for (int64_t row = 0; row < rows; ++row) {
    const Floats weights = part_of(matrix, row * columns, columns);
    Magnitudes magnitudes;
    magnitudes.add(weights);
    const float scale = result.scales.mutable_data<float>()[row] = valid_scale(magnitudes.int8_scale());
    round_to_int8(weights, scale, result.integers.mutable_data<int8_t>() + row * columns);
  }
  return result;
}

GroupedWeight int4_groups(const HostTensor& matrix, int64_t group_size) {
  const int64_t rows = matrix.shape()[0], columns = matrix.shape()[1];
  GroupedWeight result{HostTensor::allocate(DType::u8, {rows, columns / 2}),
                       HostTensor::allocate(DType::f32, {rows, columns / group_size})};
  auto* pairs = result.integers.mutable_data<uint8_t>();
  for (int64_t group = 0, groups = result.scales.numel(); group < groups; ++group) {
    const Floats weights = part_of(matrix, group * group_size, group_size);
    Magnitudes().add(weights);
    const float scale = result.scales.mutable_data<float>()[group] = best_int4_scale(weights);
    const auto stored = [inverse = 1 / scale](float weight) {
      return static_cast<int>(int4_steps(weight, inverse)) + 8;
    };
    for (size_t i = 0; i < weights.size(); i += 2)
      *pairs++ = static_cast<uint8_t>(stored(weights[i]) << 4 | stored(weights[i + 1]));
  }
  return result;
}

IntegerLayer integer_layer(const Layer& layer, const LayerContext& context) {
  const HostTensor& weight = *layer.weight.constant();
  const Filters filters(layer);
  std::vector<double> bias(filters.output_channels());
  for (int64_t i = 0; layer.bias && i < std::ssize(bias); ++i) bias[i] = layer.bias->constant()->at(i);

  IntegerLayer result{HostTensor::allocate(DType::i8, weight.shape()), channel_scales(filters, bias, context)};
  filters.each([&](int64_t output, int64_t input, Floats taps) {
    int8_t* integers = result.weight.mutable_data<int8_t>() + (taps.data() - weight.data<float>());
    const double error = round_to_int8(taps, static_cast<float>(result.scales[output]), integers);
    if (!context.input_means.empty()) bias[output] -= error * layer.tap_share * context.input_means[input];
  });
  for (size_t i = 0; i < bias.size(); ++i) {
    const double step = context.input_scale * result.scales[i];
    bias[i] = std::nearbyint(bias[i] / step) * step;
  }
  result.bias = HostTensor::from_values<double>(DType::f32, {std::ssize(bias)}, bias);
  if (!context.per_channel) result.scales.resize(1);
  return result;
}

}  // namespace taper::quantize
