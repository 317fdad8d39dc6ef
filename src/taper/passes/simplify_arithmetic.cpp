#include <algorithm>
#include <cmath>

#include "taper/ops/core/activation.h"
#include "taper/passes/general.h"
#include "taper/passes/match.h"
#include "taper/passes/rewrite.h"

namespace taper::passes {
namespace {

// These rules keep every bit of every result. `x + 0.0` stays, because it turns -0.0 into 0.0.

bool is_neutral(const Node& root, Value operand, bool on_the_right) {
  const std::optional<double> number = uniform_value(operand);
  if (!number) return false;
  if (root.is(mul) || (root.is(div) && on_the_right)) return number == 1;
  if (root.is(bitwise_and)) return operand.dtype() == DType::boolean && number == 1;
  const bool adds = root.is(add) || root.is(bitwise_or) || (root.is(sub) && on_the_right);
  return adds && number == 0 && !is_float(operand.dtype());
}

Values drop_neutral_operand(const Node& root) {
  if (!root.is(mul) && !root.is(div) && !root.is(add) && !root.is(sub) && !root.is(bitwise_and) && !root.is(bitwise_or))
    return {};
  const auto [a, b] = Op<Binary>::unpack(root.arguments());
  if (a.type() == root.result().type() && is_neutral(root, b, true)) return {a};
  if (b.type() == root.result().type() && is_neutral(root, a, false)) return {b};
  return {};
}

Values choose_known_branch(const Node& root) {
  const auto args = root.as(where);
  const std::optional<double> condition = args ? uniform_value(args->condition) : std::nullopt;
  if (!condition) return {};
  const Value chosen = *condition != 0 ? args->if_true : args->if_false;
  return chosen.type() == root.result().type() ? Values{chosen} : Values();
}

bool holds_every_value(DType to, DType from) {
  if (from == DType::boolean) return true;
  return size_of(to) > size_of(from) && is_float(to) == is_float(from) && (is_unsigned(from) || !is_unsigned(to));
}

/// After a cast that loses nothing, a second may start from the original.
Values merge_casts(const Node& root) {
  const auto outer = root.as(cast);
  const auto inner = outer ? produced_by(outer->input, cast) : std::nullopt;
  if (!inner || !holds_every_value(inner->dtype, inner->input.dtype())) return {};
  return {cast({inner->input, outer->dtype})};
}

std::optional<Clamp> as_clamp(const Node* node) {
  if (node == nullptr) return std::nullopt;
  const auto rectifier = node->as(relu);
  return rectifier ? Clamp{rectifier->input, 0, HUGE_VAL} : node->as(clamp);
}

Values merge_clamps(const Node& root) {
  const auto outer = as_clamp(&root);
  const auto inner = outer && outer->input.has_one_use() ? as_clamp(outer->input.producer()) : std::nullopt;
  if (!inner) return {};
  const double low = std::clamp(inner->min, outer->min, outer->max);
  const double high = std::clamp(inner->max, outer->min, outer->max);
  return {low == 0 && high == HUGE_VAL ? relu({inner->input}) : clamp({inner->input, low, high})};
}

}  // namespace

Pass simplify_arithmetic() {
  return pattern_pass("simplify-arithmetic", "Drops neutral operands, and merges casts and clamps",
                      {drop_neutral_operand, choose_known_branch, merge_casts, merge_clamps});
}

}  // namespace taper::passes
