#include "taper/emit/size_lowering.h"

#include "taper/support/error.h"

namespace taper::emit {

SizeLowering::SizeLowering(const ir::Types& inputs) {
  for (size_t input = 0; input < inputs.size(); ++input) {
    for (size_t axis = 0; axis < inputs[input].shape.size(); ++axis) {
      const ir::Dim& dim = inputs[input].shape[axis];
      if (dim.terms().size() != 1 || dim.terms().front().factors.size() != 1) continue;
      const ir::Dim::Term& term = dim.terms().front();
      if (const ir::SymbolPtr& symbol = term.factors.front()->symbol) {
        const Source source{input, axis, term.coefficient, dim.constant_term()};
        const auto [entry, is_new] = sources_.try_emplace(symbol->name, source);
        if (dim.as_symbol() && (entry->second.scale != 1 || entry->second.offset != 0)) entry->second = source;
      }
    }
  }
}

bool SizeLowering::is_read_from(const ir::Dim& dim, size_t input, size_t axis) const {
  const auto source = dim.as_symbol() ? sources_.find(dim.as_symbol()->name) : sources_.end();
  return source != sources_.end() && source->second.input == input && source->second.axis == axis;
}

bool SizeLowering::knows(const ir::Symbol& symbol) const {
  return sources_.contains(symbol.name) || steps_.contains(symbol.name);
}

void SizeLowering::remember(const std::string& text, Step step) {
  if (steps_.emplace(text, step).second) remembered_.push_back(text);
}

void SizeLowering::end_scope(size_t scope) {
  for (; remembered_.size() > scope; remembered_.pop_back()) steps_.erase(remembered_.back());
}

SizeLowering::Step SizeLowering::lower(const ir::Dim& dim) {
  if (dim.is_static()) return constant(dim.value());
  const std::string text = to_string(dim);
  if (const auto known = steps_.find(text); known != steps_.end()) return known->second;
  const auto& factors = dim.terms().front().factors;
  const Step step = dim == ir::Dim(*factors.front()) ? lower_factor(*factors.front()) : lower_sum(dim);
  remember(text, step);
  return step;
}

SizeLowering::Step SizeLowering::lower_sum(const ir::Dim& dim) {
  using Partial = std::optional<Step>;
  const auto fold = [this](Partial& partial, Operation operation, Step next) {
    partial = partial ? combine(operation, *partial, next) : next;
  };
  Partial sum;
  for (const ir::Dim::Term& term : dim.terms()) {
    Partial product;
    for (const auto& factor : term.factors) fold(product, Operation::multiply, lower(ir::Dim(*factor)));
    if (term.coefficient != 1) fold(product, Operation::multiply, constant(term.coefficient));
    fold(sum, Operation::add, *product);
  }
  if (dim.constant_term() != 0) fold(sum, Operation::add, constant(dim.constant_term()));
  return *sum;
}

SizeLowering::Step SizeLowering::lower_factor(const ir::Factor& factor) {
  using Kind = ir::Factor::Kind;
  if (factor.kind == Kind::symbol) return lower_symbol(*factor.symbol);
  // Spelt out, because the stock runtime's own remainder takes the sign of `a`.
  if (factor.kind == Kind::mod) return lower(factor.a - floor_div(factor.a, factor.b) * factor.b);
  const Step a = lower(factor.a);
  if (factor.kind == Kind::scaled) return scaled(a, factor.scale);
  const Step b = lower(factor.b);
  switch (factor.kind) {
    case Kind::floor_div: return combine(Operation::floor_divide, a, b);
    case Kind::min: return combine(Operation::minimum, a, b);
    default: return combine(Operation::maximum, a, b);
  }
}

SizeLowering::Step SizeLowering::lower_symbol(const ir::Symbol& symbol) {
  const auto found = sources_.find(symbol.name);
  require(found != sources_.end(), "the size {} is given neither by an input nor by an earlier node", symbol.name);
  const Source& source = found->second;
  Step step = input_size(source.input, source.axis);
  if (source.offset != 0) step = combine(Operation::add, step, constant(-source.offset));
  return source.scale == 1 ? step : combine(Operation::floor_divide, step, constant(source.scale));
}

}  // namespace taper::emit
