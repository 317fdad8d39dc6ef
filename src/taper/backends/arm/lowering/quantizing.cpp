#include "taper/backends/arm/lowering/quantizing.h"

#include <cmath>

#include "taper/ops/core/activation.h"
#include "taper/ops/core/attention.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/normalization.h"
#include "taper/ops/core/pooling.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/core/resize.h"
#include "taper/passes/rewrite.h"

namespace taper::backends::tosa {
namespace {

using Operators = std::initializer_list<const ir::Operator*>;

/// No grid holds the minus infinity of a mask, so such an attention stays in float.
ir::Values split_composite(const ir::Node& root) {
  const auto attention = root.as(ops::attention);
  const bool splits = root.is(ops::group_norm) || (attention && !attention->mask && !attention->causal);
  return splits ? root.op().decompose(root.arguments()) : ir::Values();
}

ir::Values multiply_by_reciprocal(const ir::Node& root) {
  const auto args = root.as(ops::div);
  if (!args || args->b.constant() == nullptr) return {};
  return {ops::mul({args->a, ops::reciprocal({args->b})})};
}

ir::Values prelu_as_two_halves(const ir::Node& root) {
  const auto args = root.as(ops::prelu);
  if (!args) return {};
  return {ops::add({ops::relu({args->input}), ops::mul({ops::clamp({args->input, -HUGE_VAL, 0}), args->slope})})};
}

}  // namespace

quantize::Constraints integer_constraints() {
  quantize::Constraints constraints{.schemes = {quantize::Scheme::int8, quantize::Scheme::int16x8},
                                    .integers_only = true};
  constraints.spares_wide_ranges = true;
  for (const ir::Operator* op : Operators{&ops::matmul, &ops::bmm, &ops::softmax, &ops::layer_norm, &ops::rms_norm,
                                          &ops::sum, &ops::amax, &ops::amin, &ops::maximum, &ops::minimum, &ops::neg,
                                          &ops::abs, &ops::erf, &ops::exp, &ops::sin, &ops::cos}) {
    constraints.rules.push_back({op});
  }
  for (const ir::Operator* op : Operators{&ops::avg_pool2d, &ops::upsample_bilinear2d, &ops::upsample_nearest_exact2d,
                                          &ops::upsample_nearest_plain2d}) {
    constraints.rules.push_back({op, quantize::Rule::Range::shared});
  }
  // Near their poles, 8 bits of input say too little, so log and the roots stay in float unless an archive says so.
  return constraints;
}

passes::Pass prepare_for_integers() {
  return passes::pattern_pass("prepare-for-integers", "Splits and rewrites operators that TOSA has only for floats",
                              {split_composite, multiply_by_reciprocal, prelu_as_two_halves});
}

}  // namespace taper::backends::tosa
