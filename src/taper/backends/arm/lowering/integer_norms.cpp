// Softmax and norms on quantized tensors. They stay whole and work in 16 and 32 bits, so that only their results are
// rounded to the activations' grid. They use only operators that every Ethos-U has.

#include <algorithm>
#include <cmath>

#include "taper/backends/arm/lowering/integers.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/normalization.h"

namespace taper::backends::tosa {
namespace {

Placed integer(To& to, double value) { return to.scalar(Element::i32, std::round(value)); }

Placed shifted_right(To& to, const Placed& x, const Placed& bits, bool round) {
  return to.combine(Op::arithmetic_right_shift, {x, bits}, {}, {.round = round});
}

/// `rescaled`. Vela folds the rescaling into the addition, which an NPU runs several times faster than a lone RESCALE.
Placed plus_zero(To& to, const Quantized& x, const Grid& grid) {
  const Grid wide{.scale = x.grid.scale};
  const Placed zero = to.viewed(to.scalar(x.grid.type, 0), ir::Dims(x.rank(), 1));
  return to.rescaled({to.combine(Op::add, {to.rescaled(x, wide), to.rescaled({zero, x.grid}, wide)}), wide}, grid);
}

/// 1 / sqrt(v) is `mantissa * 2^(exponent - 43.5)`, with the mantissa from 2^28 to 2^29.
struct InverseRoot {
  Placed mantissa, exponent;
};

/// Of a positive int32, by Newton's method.
InverseRoot inverse_root(To& to, const Placed& v) {
  const Placed spare_bits = to.combine(Op::sub, {to.map(Op::clz, v), integer(to, 1)});
  const Placed exponent = shifted_right(to, spare_bits, integer(to, 1), false);
  // From 1/4 to 1, in steps of 2^-31.
  const Placed u = to.combine(Op::logical_left_shift, {v, to.combine(Op::add, {exponent, exponent})});
  // This line is within 9% of the root. Two steps leave 2e-4 of error, and three leave none that int16 shows.
  const Placed drop = to.multiplied(u, integer(to, 1.22 * 0x1p28), 31);
  Placed y = to.combine(Op::sub, {integer(to, 2.134 * 0x1p28), drop});
  for (int steps = to.result_grid().type == Element::i8 ? 2 : 3; steps > 0; --steps) {
    const Placed near_one = to.multiplied(to.multiplied(y, y, 28), u, 31);
    y = to.multiplied(y, to.combine(Op::sub, {integer(to, 3 * 0x1p28), near_one}), 29);
  }
  return {y, exponent};
}

/// Each `exp(x - max)` in int32, in steps of 1 / 32767.
Placed exponentials(To& to, const Quantized& x, int64_t axis) {
  const double scale = x.grid.scale;
  // An NPU finds the largest along the innermost axis so slowly that it pays to transpose.
  const bool turns = x.rank() > 1 && x.order.back() == axis;
  const Placed turned = to.arranged(x, turns ? ending_with(x.order, {x.order[x.rank() - 2]}) : x.order);
  const Placed top = to.widened({to.arranged(to.reduced(Op::reduce_max, turned, {axis}), x.order), x.grid}, scale);
  const Quantized below{to.combine(Op::sub, {to.widened(x, scale), top}), {.scale = scale}};
  const Grid powers{Element::i16, 1.0 / INT16_MAX};
  if (to.profile().int16_tables || x.grid.type == Element::i16) {
    // Below -12 the power rounds to 0.
    const Grid domain{Element::i16, std::min(12.0, scale * (x.grid.max() - x.grid.min())) / -INT16_MIN};
    const Placed result =
        looked_up(to, {to.rescaled(below, domain), domain}, powers, [](double d) { return std::exp(d); });
    return plus_zero(to, {result, powers}, {.scale = powers.scale});
  }
  // One int8 table for each byte.
  const Grid domain{Element::i8, scale, INT8_MAX}, high{Element::i8, 256}, low{Element::i8, 1, INT8_MIN};
  const Quantized index{to.rescaled(below, domain), domain};
  const auto low_byte = [&](double d) { return std::fmod(powers.nearest(std::exp(d)), 256); };
  const auto high_byte = [&](double d) { return powers.nearest(std::exp(d)) - low_byte(d); };
  return to.combine(Op::add, {to.widened({looked_up(to, index, high, high_byte), high}, 1),
                              to.widened({looked_up(to, index, low, low_byte), low}, 1)});
}

Placed softmax(To& to, const ops::Softmax& args) {
  const auto& [input, axis] = args;
  require(always_at_least(UINT16_MAX, input.dim(axis)), "a softmax in integers sums up to {} elements, not {}",
          UINT16_MAX, input.dim(axis));
  const Placed powers = exponentials(to, to.integers(input), axis);
  const auto [mantissa, exponent] = inverse_root(to, to.reduced(Op::reduce_sum, powers, {axis}));
  // The sum is at least 2^14, so the exponent is at most 8, and this is 2^43 / sum.
  const Placed bits = to.combine(Op::sub, {integer(to, 16), to.combine(Op::add, {exponent, exponent})});
  const Placed inverse = shifted_right(to, to.multiplied(mantissa, mantissa, 28), bits, true);
  const Placed result = to.multiplied(powers, inverse, 15);
  return plus_zero(to, {result, {.scale = 0x1p-28}}, to.result_grid());
}

/// The real numbers of a constant that may be quantized.
std::vector<double> parameter_of(ir::Value value) {
  const auto args = produced_by(value, ops::dequantize_per_tensor);
  const HostTensor* data = (args ? args->input : value).constant();
  require(data, "a norm in integers needs a constant weight and bias, with one scale each");
  const Grid grid = args ? Grid{.scale = args->scale, .zero_point = args->zero_point} : Grid();
  std::vector<double> reals;
  for (int64_t i = 0; i < data->numel(); ++i) reals.push_back(grid.real(data->at(i)));
  require(std::ranges::all_of(reals, [](double x) { return std::isfinite(x); }), "a parameter is not finite");
  return reals;
}

double peak_of(const std::vector<double>& reals) {
  return std::max(std::abs(std::ranges::max(reals, {}, [](double x) { return std::abs(x); })), 0x1p-60);
}

Placed in_steps(To& to, std::vector<double> reals, double step, const ir::Dims& shape) {
  for (double& real : reals) real = std::round(real / step);
  return to.viewed({to.list(Element::i32, reals), {0}}, shape);
}

/// `x * weight + bias`, where `x` is under 2^24.
Quantized affine(To& to, Quantized x, const ir::MaybeValue& weight, const ir::MaybeValue& bias) {
  if (weight) {
    const std::vector<double> reals = parameter_of(*weight);
    const double step = peak_of(reals) * 0x1p-15;
    x = {to.multiplied(x, in_steps(to, reals, step, weight->shape()), 15), {.scale = x.grid.scale * step * 0x1p15}};
  }
  if (!bias) return x;
  const std::vector<double> reals = parameter_of(*bias);
  const Grid grid{.scale = std::max(x.grid.scale, peak_of(reals) * 0x1p-29)};
  return {to.combine(Op::add, {to.rescaled(x, grid), in_steps(to, reals, grid.scale, bias->shape())}), grid};
}

/// `x / sqrt(mean(x^2) + eps)` over the last axes, after taking away their mean if it `centres`.
Quantized normalized(To& to, ir::Value input, int64_t axis_count, double eps, bool centres) {
  const Ints axes = ops::axis_range(input.rank() - axis_count, input.rank());
  const ir::Dim size = ir::product(std::span(input.shape()).last(axis_count));
  require(size.is_static() && size.value() <= INT16_MAX, "a norm in integers takes a static size of up to {}, not {}",
          INT16_MAX, size);
  const auto count = static_cast<double>(size.value());

  // The deviations are under 2^16.
  const Quantized x = to.integers(input);
  const double step = x.grid.type == Element::i8 ? x.grid.scale / 256 : x.grid.scale;
  Placed deviations = to.widened(x, step);
  if (centres) {
    const Placed sum = to.reduced(Op::reduce_sum, to.widened(x, x.grid.scale), axes);
    deviations = to.combine(Op::sub, {to.widened(x, step), to.widened({sum, {.scale = x.grid.scale / count}}, step)});
  }
  // The squares lose as many bits as keep their sum, and the epsilon, under 2^30 each. A variance is at most 2^30.
  const double floor = eps * count / (step * step);
  const int count_bits = std::ilogb(count) + 1;
  const int lost =
      std::max(count_bits + (centres || x.grid.zero_point == 0 ? 0 : 2), floor > 0 ? std::ilogb(floor) - 29 : 0);
  require(lost <= 32, "its epsilon is too large for the scale of its input");
  const Placed squares = to.reduced(Op::reduce_sum, to.multiplied(deviations, deviations, lost), axes);
  const Placed sum = to.combine(Op::add, {squares, integer(to, std::max(1.0, std::ldexp(floor, -lost)))});
  const auto [mantissa, exponent] = inverse_root(to, sum);
  // This is 2^28.5 / sqrt(sum), and a deviation is at most about sqrt(sum * 2^lost).
  const Placed inverse = shifted_right(to, mantissa, to.combine(Op::sub, {integer(to, 15), exponent}), true);
  const int shift = lost / 2 + 6;
  return {to.multiplied(deviations, inverse, shift),
          {.scale = std::sqrt(count) * std::exp2(shift - 28.5 - lost / 2.0)}};
}

Placed layer_norm(To& to, const ops::LayerNorm& args) {
  const auto& [input, axes, weight, bias, eps] = args;
  return to.as_result(affine(to, normalized(to, input, axes, eps, true), weight, bias));
}

Placed rms_norm(To& to, const ops::RmsNorm& args) {
  const auto& [input, axes, weight, eps] = args;
  return to.as_result(affine(to, normalized(to, input, axes, eps, false), weight, {}));
}

}  // namespace

Rules integer_norm_rules() {
  return {rule(ops::softmax, softmax), rule(ops::layer_norm, layer_norm), rule(ops::rms_norm, rms_norm)};
}

}  // namespace taper::backends::tosa
