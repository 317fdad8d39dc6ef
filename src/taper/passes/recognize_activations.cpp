#include <cmath>
#include <numbers>

#include "taper/ops/core/activation.h"
#include "taper/passes/general.h"
#include "taper/passes/match.h"
#include "taper/passes/rewrite.h"

namespace taper::passes {
namespace {

constexpr double gelu_cubic = 0.044715;

bool is_product(Value value, double coefficient, const Values& factors) {
  const Product product = as_product(value);
  return product.factors == factors && is_about(product.coefficient, coefficient);
}

/// sqrt(2 / pi) * (x + k * x^3), or the same with x factored out.
bool is_gelu_polynomial(Value value, Value x) {
  Product outer = as_product(value);
  if (!is_about(outer.coefficient, std::sqrt(2 / std::numbers::pi))) return false;
  const bool factored = std::erase(outer.factors, x) == 1;
  if (outer.factors.size() != 1 || as_product(value).factors.size() != (factored ? 2 : 1)) return false;
  if (factored) {
    const auto offset = as_offset(outer.factors.front());
    return offset && offset->number == 1 && is_product(offset->term, gelu_cubic, {x, x});
  }
  const auto sum = produced_by(outer.factors.front(), add);
  return sum && ((sum->a == x && is_product(sum->b, gelu_cubic, {x, x, x})) ||
                 (sum->b == x && is_product(sum->a, gelu_cubic, {x, x, x})));
}

/// The activation that is `coefficient * x * gate`, if there is one.
Value gated_activation(Value x, Value gate, double coefficient) {
  const auto is_of_x = [&](const Op<Unary>& op) { return produced_by(gate, op).value_or(Unary()).input == x; };
  if (coefficient == 1 && is_of_x(sigmoid)) return silu({x});
  if (coefficient == 1 && is_of_x(hardsigmoid)) return hardswish({x});

  if (const auto limits = produced_by(gate, clamp); limits && limits->min == 0 && limits->max == 6) {
    const auto shifted = as_offset(limits->input);
    if (shifted && shifted->term == x && shifted->number == 3 && is_about(coefficient, 1.0 / 6)) return hardswish({x});
  }

  const auto offset = as_offset(gate);
  if (!offset || offset->number != 1 || coefficient != 0.5) return {};
  const auto exact = produced_by(offset->term, erf);
  if (exact && is_product(exact->input, 1 / std::numbers::sqrt2, {x})) return gelu({x, false});
  const auto approximate = produced_by(offset->term, tanh);
  return approximate && is_gelu_polynomial(approximate->input, x) ? gelu({x, true}) : Value();
}

Values find_gated_activation(const Node& root) {
  if ((!root.is(mul) && !root.is(div)) || !is_float(root.result().dtype())) return {};
  const Product product = as_product(root);
  if (product.factors.size() != 2) return {};
  for (const auto& [x, gate] : either_order({product.factors[0], product.factors[1]})) {
    if (const Value activation = gated_activation(x, gate, product.coefficient)) return {activation};
  }
  return {};
}

Values find_hardsigmoid(const Node& root) {
  if (!root.is(mul) && !root.is(div)) return {};
  const Product product = as_product(root);
  const auto limits = product.factors.size() == 1 ? only_from(product.factors.front(), clamp) : std::nullopt;
  if (!limits || limits->min != 0 || limits->max != 6 || !is_about(product.coefficient, 1.0 / 6)) return {};
  const auto shifted = as_offset(limits->input);
  return shifted && shifted->number == 3 ? Values{hardsigmoid({shifted->term})} : Values();
}

}  // namespace

Pass recognize_activations() {
  return pattern_pass("recognize-activations", "Finds GELU, SiLU, hard-swish and hard-sigmoid that are written out",
                      {find_gated_activation, find_hardsigmoid});
}

}  // namespace taper::passes
