#include "taper/import/numbers.h"

#include "taper/ir/builder.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/ops/core/control.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/operand.h"

namespace taper::import {
namespace {

using ir::Dim;
using ir::Expression;
using ir::Value;

/// Bounds this large are how PyTorch writes "none".
constexpr int64_t unbounded = int64_t{1} << 62;

constexpr std::pair<std::string_view, const ir::Op<ops::Unary>*> unary_functions[] = {
    {"Abs", &ops::abs},
    {"TruncToInt", &ops::trunc},
    {"TruncToFloat", &ops::trunc},
    {"FloorToInt", &ops::floor},
    {"CeilToInt", &ops::ceil},
    {"RoundToInt", &ops::round},
    {"OpaqueUnaryFn_sqrt", &ops::sqrt},
    {"OpaqueUnaryFn_exp", &ops::exp},
    {"OpaqueUnaryFn_log", &ops::log},
    {"OpaqueUnaryFn_sin", &ops::sin},
    {"OpaqueUnaryFn_cos", &ops::cos},
};

constexpr std::pair<std::string_view, const ir::Op<ops::Binary>*> binary_functions[] = {
    {"Add", &ops::add},
    {"Sub", &ops::sub},
    {"Mul", &ops::mul},
    {"FloatTrueDiv", &ops::div},
    {"FloorDiv", &ops::floor_divide},
    {"Mod", &ops::remainder},
    {"Pow", &ops::pow},
    {"Min", &ops::minimum},
    {"Max", &ops::maximum},
    {"And", &ops::minimum},
    {"Or", &ops::maximum},
    {"Equality", &ops::eq},
    {"Unequality", &ops::ne},
    {"GreaterThan", &ops::ge},
    {"LessThan", &ops::le},
    {"StrictGreaterThan", &ops::gt},
    {"StrictLessThan", &ops::lt},
};

Value to_real(Value x) { return ops::cast({x, DType::f64}); }

Value apply_function(std::string_view function, const ir::Values& operands) {
  if (function == "ToFloat") return operands.front();
  if (function == "Not") return to_real(ops::compared(ops::eq, operands.front(), 0));
  for (const auto& [name, op] : unary_functions) {
    if (name == function) return (*op)({operands.front()});
  }
  for (const auto& [name, op] : binary_functions) {
    if (name != function) continue;
    Value result = operands.front();
    for (size_t i = 1; i < operands.size(); ++i) result = to_real((*op)({result, operands[i]}));
    return result;
  }
  refuse("the function {} of a dynamic size is not supported", function);
}

}  // namespace

ir::Range Numbers::range_of(const std::string& symbol) const {
  ir::Range range = ranges_->contains(symbol) ? ranges_->at(symbol) : ir::Range();
  if (range.min <= -unbounded) range.min = INT64_MIN;
  if (range.max >= unbounded) range.max = INT64_MAX;
  return range;
}

std::optional<std::string> Numbers::new_symbol_in(const Expression& expression) const {
  if (expression.kind == Expression::Kind::name) {
    if (!sizes_.contains(expression.name) && !reals_.contains(expression.name)) return expression.name;
  }
  for (const Expression& operand : expression.operands) {
    if (auto name = new_symbol_in(operand)) return name;
  }
  return std::nullopt;
}

Dim Numbers::declare_input_size(const ExportedNumber& size) {
  if (const std::optional<Dim> known = find_size(size)) return *known;
  const std::optional<std::string> name = new_symbol_in(ir::parse_expression(size.expression));
  require(name && size.example, "the input size {} is not supported", size.expression);

  ir::Symbol symbol{*name, range_of(*name)};
  symbol.range.min = std::max<int64_t>(symbol.range.min, 0);
  // `Dim.AUTO` records 2 as its least size only because tracing sets 0 and 1 aside; PyTorch then accepts 1 too.
  if (symbol.range.min == 2 && symbol.range.max == INT64_MAX) symbol.range.min = 1;

  // The size may be `2 * s + 1`, so the symbol's own example comes from solving it.
  const Dim trial = sizes_[*name] = Dim(std::make_shared<const ir::Symbol>(symbol));
  const std::optional<Dim> in_terms_of_trial = find_size(size);
  require(in_terms_of_trial, "the input size {} is not supported", size.expression);
  ir::SizeBindings examples;
  examples.solve({*in_terms_of_trial}, {&*size.example, 1});
  symbol.example = examples.evaluate(trial);

  if (symbol.range.max == INT64_MAX && max_size_ > 0) {
    require(max_size_ >= *symbol.example, "--max-dynamic-size is {}, but a sample input has the size {}", max_size_,
            *symbol.example);
    symbol.range.max = max_size_;
  }
  sizes_[*name] = Dim(std::make_shared<const ir::Symbol>(symbol));
  return *find_size(size);
}

Dim Numbers::size_from(Value value, ir::Range range) {
  if (range.max == INT64_MAX && max_size_ > 0) range.max = max_size_;
  const Value integer = ops::cast({value, DType::i64});
  // Sizes are simplified by their ranges, so the range has to be true.
  if (range.min != INT64_MIN) {
    ops::check_that({ops::compared(ops::ge, integer, range.min), fmt::format("a size must be at least {}", range.min)});
  }
  if (range.max != INT64_MAX) {
    ops::check_that({ops::compared(ops::le, integer, range.max), fmt::format("a size must be at most {}", range.max)});
  }
  Dim size = ir::Builder::current().graph().add_symbol(range);
  ops::read_size({integer, size});
  return size;
}

void Numbers::define(const ExportedNumber& number, Value value) {
  if (number.expression.empty()) return;
  const std::optional<std::string> name = new_symbol_in(ir::parse_expression(number.expression));
  if (!name) return;
  if (is_float(value.dtype())) {
    reals_[*name] = to_real(value);
  } else {
    sizes_[*name] = size_from(value, range_of(*name));
  }
}

bool Numbers::unify(const ExportedNumber& recorded, const Dim& inferred) {
  if (!recorded.expression.empty()) {
    const Expression expression = ir::parse_expression(recorded.expression);
    if (expression.kind == Expression::Kind::name) sizes_.try_emplace(expression.name, inferred);
  }
  const std::optional<Dim> size = find_size(recorded);
  if (size == inferred) return true;
  // The two may be different ways to write one size.
  const std::optional<int64_t> example = example_value(inferred);
  if (recorded.example && example && example != recorded.example) return false;
  return !size || may_be_equal(*size, inferred);
}

std::optional<Dim> Numbers::find_size(const ExportedNumber& number) const {
  return number.expression.empty() ? Dim(number.example.value_or(0))
                                   : find_size(ir::parse_expression(number.expression));
}

std::optional<Dim> Numbers::find_size(const Expression& expression) const {
  return to_size(expression, [&](const std::string& name) {
    return sizes_.contains(name) ? std::optional(sizes_.at(name)) : std::nullopt;
  });
}

Value Numbers::compute(const Expression& expression) const {
  if (const std::optional<Dim> size = find_size(expression)) return ops::scalar(*size, DType::f64);
  if (expression.kind == Expression::Kind::real) return ops::scalar(expression.real, DType::f64);
  if (expression.kind == Expression::Kind::name) {
    require(reals_.contains(expression.name), "the number {} is used before it is defined", expression.name);
    return reals_.at(expression.name);
  }
  ir::Values operands;
  for (const Expression& operand : expression.operands) operands.push_back(compute(operand));
  return apply_function(expression.name, operands);
}

ir::Argument Numbers::argument(const ExportedNumber& number) {
  if (const std::optional<Dim> size = find_size(number)) {
    if (number.dtype == DType::i64) return *size;
    if (!size->is_static()) return ir::RuntimeNumber{ops::scalar(*size, number.dtype)};
    return number.dtype == DType::boolean ? ir::Argument(*size != 0) : ir::Argument(static_cast<double>(size->value()));
  }
  const Expression expression = ir::parse_expression(number.expression);
  if (expression.kind == Expression::Kind::real) return expression.real;
  if (number.dtype == DType::i64) return size_from(compute(expression), {});
  return ir::RuntimeNumber{ops::cast({compute(expression), number.dtype})};
}

}  // namespace taper::import
