#include "taper/ir/sizes/bindings.h"

#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::ir {

void SizeBindings::solve(const Dims& dims, std::span<const int64_t> sizes) {
  require(dims.size() == sizes.size(), "expected {} sizes, got {}", dims.size(), sizes.size());
  for (size_t i = 0; i < dims.size(); ++i) {
    // torch.export derives one input size from another only as a * s + b.
    if (dims[i].terms().size() != 1 || find(dims[i])) continue;
    const Dim::Term& term = dims[i].terms().front();
    const SymbolPtr symbol = Dim(0, {{1, term.factors}}).as_symbol();
    if (!symbol) continue;
    const int64_t value = floor_div(sizes[i] - Dim(dims[i].constant_term()), term.coefficient).value();
    require(value >= symbol->range.min && value <= symbol->range.max, "the size {} is outside the range of {}",
            sizes[i], dims[i]);
    bind(*symbol, value);
  }
  for (size_t i = 0; i < dims.size(); ++i) {
    require(find(dims[i]) == sizes[i], "expected the size {}, got {}", dims[i], sizes[i]);
  }
}

std::optional<int64_t> SizeBindings::find(const Factor& factor) const {
  if (factor.kind == Factor::Kind::symbol) {
    const auto found = values_.find(factor.symbol->name);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }
  const std::optional<int64_t> a = find(factor.a);
  const std::optional<int64_t> b = find(factor.b);
  if (!a || !b) return std::nullopt;
  switch (factor.kind) {
    case Factor::Kind::floor_div: return floor_div(*a, *b).value();
    case Factor::Kind::mod: return mod(*a, *b).value();
    case Factor::Kind::min: return std::min(*a, *b);
    case Factor::Kind::max: return std::max(*a, *b);
    default: return scaled(*a, factor.scale).value();
  }
}

std::optional<int64_t> SizeBindings::find(const Dim& dim) const {
  Dim sum = dim.constant_term();
  for (const Dim::Term& term : dim.terms()) {
    Dim part = term.coefficient;
    for (const auto& factor : term.factors) {
      const std::optional<int64_t> value = find(*factor);
      if (!value) return std::nullopt;
      part = part * *value;
    }
    sum = sum + part;
  }
  return sum.value();
}

int64_t SizeBindings::evaluate(const Dim& dim) const {
  const std::optional<int64_t> value = find(dim);
  require(value, "the size {} is not known yet", dim);
  return *value;
}

Shape SizeBindings::evaluate(const Dims& dims) const {
  require(dims.size() <= max_rank, "a tensor has {} dimensions, and the limit is {}", dims.size(), max_rank);
  Shape shape;
  for (const Dim& dim : dims) shape.push_back(evaluate(dim));
  return shape;
}

std::optional<int64_t> example_value(const Dim& dim) {
  std::vector<SymbolPtr> symbols;
  dim.collect_symbols(symbols);
  SizeBindings examples;
  for (const SymbolPtr& symbol : symbols) {
    if (symbol->example) examples.bind(*symbol, *symbol->example);
  }
  return examples.find(dim);
}

Shape static_shape(const Dims& dims) {
  require(is_static(dims), "this needs a shape that is known when compiling, but {} is dynamic", dims);
  return SizeBindings().evaluate(dims);
}

Dims to_dims(std::span<const int64_t> sizes) { return {sizes.begin(), sizes.end()}; }

}  // namespace taper::ir
