#include <cmath>

#include "taper/ir/text/expression.h"

namespace taper::ir {
namespace {

using Kind = Expression::Kind;

struct Combiner {
  std::string_view function;
  Dim (*combine)(const Dim&, const Dim&);
};

constexpr Combiner combiners[] = {
    {"Add", [](const Dim& a, const Dim& b) { return a + b; }},
    {"Sub", [](const Dim& a, const Dim& b) { return a - b; }},
    {"Mul", [](const Dim& a, const Dim& b) { return a * b; }},
    {"FloorDiv", floor_div},
    {"CeilDiv", ceil_div},
    {"Mod", mod},
    {"Min", min},
    {"Max", max},
    {"And", min},
    {"Or", max},
    {"Equality", is_equal},
    {"Unequality", [](const Dim& a, const Dim& b) { return 1 - is_equal(a, b); }},
    {"GreaterThan", is_at_least},  // SymPy's names: this one is >=.
    {"LessThan", [](const Dim& a, const Dim& b) { return is_at_least(b, a); }},
    {"StrictGreaterThan", [](const Dim& a, const Dim& b) { return is_at_least(a, b + 1); }},
    {"StrictLessThan", [](const Dim& a, const Dim& b) { return is_at_least(b, a + 1); }},
};

constexpr int64_t max_exponent = 62;

bool is_call(const Expression& expression, std::string_view function, size_t operands) {
  return expression.kind == Kind::call && expression.name == function && expression.operands.size() == operands;
}

std::optional<Dim> whole_number(const Expression& expression, const NameResolver& resolve) {
  return to_size(is_call(expression, "ToFloat", 1) ? expression.operands.front() : expression, resolve);
}

/// The two float expressions that models round to a size: a quotient of sizes, and a size times a constant.
std::optional<Dim> rounded(const Expression& inner, bool upward, const NameResolver& resolve) {
  if (is_call(inner, "FloatTrueDiv", 2)) {
    const auto a = whole_number(inner.operands[0], resolve);
    const auto b = whole_number(inner.operands[1], resolve);
    if (!a || !b || !always_at_least(*a, 0) || !always_at_least(*b, 0)) return std::nullopt;
    return upward ? ceil_div(*a, *b) : floor_div(*a, *b);
  }
  // The form is settled before any operand is read, since trying both would double the time at each level.
  const size_t scale = is_call(inner, "Mul", 2) && inner.operands[0].kind == Kind::real ? 0 : 1;
  if (!is_call(inner, "Mul", 2) || inner.operands[scale].kind != Kind::real) return whole_number(inner, resolve);
  if (upward) return std::nullopt;
  const auto size = whole_number(inner.operands[1 - scale], resolve);
  if (inner.operands[scale].real <= 0 || !size || !always_at_least(*size, 0)) return std::nullopt;
  return scaled(*size, inner.operands[scale].real);
}

std::optional<Dim> apply_function(std::string_view function, const Dims& x) {
  if (x.size() == 1 && function == "Not") return 1 - x[0];
  if (x.size() == 1 && function == "Abs") return max(x[0], -x[0]);
  if (x.size() == 3 && function == "Where") return x[0] * x[1] + (1 - x[0]) * x[2];
  if (x.size() == 3 && function == "ModularIndexing") return mod(floor_div(x[0], x[1]), x[2]);
  if (x.size() == 2 && function == "Pow" && x[1].is_static() && x[1].value() >= 0 && x[1].value() <= max_exponent) {
    return product(Dims(x[1].value(), x[0]));
  }
  for (const Combiner& combiner : combiners) {
    if (combiner.function != function) continue;
    Dim result = x.front();
    for (size_t i = 1; i < x.size(); ++i) result = combiner.combine(result, x[i]);
    return result;
  }
  return std::nullopt;
}

/// The first piece whose condition holds. It is how PyTorch writes `int(flag)`.
std::optional<Dim> piecewise(const std::vector<Expression>& pieces, const NameResolver& resolve) {
  std::optional<Dim> result = 0;
  for (auto piece = pieces.rbegin(); piece != pieces.rend() && result; ++piece) {
    if (!is_call(*piece, "ExprCondPair", 2)) return std::nullopt;
    const std::optional<Dim> value = to_size(piece->operands[0], resolve);
    const std::optional<Dim> holds = to_size(piece->operands[1], resolve);
    result = value && holds ? apply_function("Where", {*holds, *value, *result}) : std::nullopt;
  }
  return result;
}

}  // namespace

std::optional<Dim> to_size(const Expression& expression, const NameResolver& resolve) {
  if (expression.kind == Kind::integer) return expression.integer;
  if (expression.kind == Kind::real) return std::nullopt;
  if (expression.kind == Kind::name) return resolve(expression.name);

  if (expression.name == "Piecewise") return piecewise(expression.operands, resolve);

  const bool upward = is_call(expression, "CeilToInt", 1);
  if (upward || is_call(expression, "TruncToInt", 1) || is_call(expression, "FloorToInt", 1)) {
    return rounded(expression.operands.front(), upward, resolve);
  }
  Dims operands;
  for (const Expression& operand : expression.operands) {
    const std::optional<Dim> size = to_size(operand, resolve);
    if (!size) return std::nullopt;
    operands.push_back(*size);
  }
  return apply_function(expression.name, operands);
}

}  // namespace taper::ir
