// The canonical form of a size, and the arithmetic that stays within polynomials.
#include "taper/ir/sizes/dim.h"

#include <algorithm>
#include <compare>

#include "taper/base/limits.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::ir {
namespace {

using Term = Dim::Term;
using FactorPtr = std::shared_ptr<const Factor>;

/// Sizes share their parts, so a few operations can make one that takes for ever to walk. This counts as a walk does.
size_t count_factors(std::span<const Term> terms) {
  size_t count = 0;
  for (const Term& term : terms) {
    for (const FactorPtr& factor : term.factors) {
      count += 1 + count_factors(factor->a.terms()) + count_factors(factor->b.terms());
      require(count <= limits::size_factors, "a size has more than {} factors", limits::size_factors);
    }
  }
  return count;
}

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "the size {} + {} overflows 64 bits", a, b);
  return sum;
}

int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result), "the size {} * {} overflows 64 bits", a, b);
  return result;
}

std::partial_ordering compare(const Dim& a, const Dim& b);

std::partial_ordering compare_factor(const FactorPtr& x, const FactorPtr& y) {
  if (x == y) return std::partial_ordering::equivalent;
  if (x->kind != y->kind) return x->kind <=> y->kind;
  if (x->kind == Factor::Kind::symbol) return x->symbol->name <=> y->symbol->name;
  if (const auto order = compare(x->a, y->a); std::is_neq(order)) return order;
  if (const auto order = compare(x->b, y->b); std::is_neq(order)) return order;
  return x->scale <=> y->scale;
}

std::partial_ordering compare_factors(const Term& x, const Term& y) {
  return std::lexicographical_compare_three_way(x.factors.begin(), x.factors.end(), y.factors.begin(), y.factors.end(),
                                                compare_factor);
}

std::partial_ordering compare(const Dim& a, const Dim& b) {
  if (a.constant_term() != b.constant_term()) return a.constant_term() <=> b.constant_term();
  return std::lexicographical_compare_three_way(
      a.terms().begin(), a.terms().end(), b.terms().begin(), b.terms().end(),
      [](const Term& x, const Term& y) -> std::partial_ordering {
        return x.coefficient != y.coefficient ? x.coefficient <=> y.coefficient : compare_factors(x, y);
      });
}

/// The terms, with the constant as one that has no factors.
std::vector<Term> all_terms(const Dim& dim) {
  std::vector<Term> terms(dim.terms().begin(), dim.terms().end());
  terms.push_back({dim.constant_term(), {}});
  return terms;
}

std::string factor_text(const Factor& factor) {
  switch (factor.kind) {
    case Factor::Kind::symbol: return factor.symbol->name;
    case Factor::Kind::min: return fmt::format("min({}, {})", factor.a, factor.b);
    case Factor::Kind::max: return fmt::format("max({}, {})", factor.a, factor.b);
    case Factor::Kind::scaled: return fmt::format("int(({})*{:#})", factor.a, factor.scale);
    default: break;
  }
  const auto operand = [](const Dim& dim) {
    return dim.is_static() || dim.as_symbol() ? to_string(dim) : fmt::format("({})", dim);
  };
  return fmt::format("({} {} {})", operand(factor.a), factor.kind == Factor::Kind::mod ? "%" : "//", operand(factor.b));
}

}  // namespace

Dim::Dim(SymbolPtr symbol) : Dim(Factor{.kind = Factor::Kind::symbol, .symbol = std::move(symbol)}) {}

Dim::Dim(Factor factor) : Dim(0, {{1, {std::make_shared<const Factor>(std::move(factor))}}}) {}

Dim::Dim(int64_t constant, std::vector<Term> terms) : constant_(constant) {
  for (Term& term : terms) {
    require(term.factors.size() <= limits::term_factors, "a size multiplies more than {} factors",
            limits::term_factors);
    std::sort(term.factors.begin(), term.factors.end(),
              [](const FactorPtr& x, const FactorPtr& y) { return std::is_lt(compare_factor(x, y)); });
  }
  std::sort(terms.begin(), terms.end(), [](const Term& x, const Term& y) { return std::is_lt(compare_factors(x, y)); });
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (term.factors.empty()) {
      constant_ = checked_add(constant_, term.coefficient);
    } else if (!merged.empty() && std::is_eq(compare_factors(merged.back(), term))) {
      merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  require(merged.size() <= limits::size_terms, "a size has more than {} terms", limits::size_terms);
  count_factors(merged);
  if (!merged.empty()) terms_ = std::make_shared<const std::vector<Term>>(std::move(merged));
}

int64_t Dim::value() const {
  require(is_static(), "this needs a size that is known when compiling, but {} is dynamic", *this);
  return constant_;
}

SymbolPtr Dim::as_symbol() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms().front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front()->symbol : nullptr;
}

void Dim::collect_symbols(std::vector<SymbolPtr>& symbols) const {
  for (const Term& term : terms()) {
    for (const FactorPtr& factor : term.factors) {
      factor->a.collect_symbols(symbols);
      factor->b.collect_symbols(symbols);
      if (factor->symbol && std::find(symbols.begin(), symbols.end(), factor->symbol) == symbols.end()) {
        symbols.push_back(factor->symbol);
      }
    }
  }
}

bool operator==(const Dim& a, const Dim& b) {
  return a.constant_ == b.constant_ && (a.terms_ == b.terms_ || std::is_eq(compare(a, b)));
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return checked_add(a.value(), b.value());
  std::vector<Term> terms = all_terms(a);
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return {b.constant_term(), std::move(terms)};
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return checked_multiply(a.value(), b.value());
  const size_t factors = count_factors(a.terms()) * b.terms().size() + count_factors(b.terms()) * a.terms().size();
  require(factors <= limits::size_factors, "a size has more than {} factors", limits::size_factors);
  std::vector<Term> terms;
  for (const Term& x : all_terms(a)) {
    for (Term& y : all_terms(b)) {
      y.coefficient = checked_multiply(x.coefficient, y.coefficient);
      y.factors.insert(y.factors.end(), x.factors.begin(), x.factors.end());
      terms.push_back(std::move(y));
    }
  }
  return {0, std::move(terms)};
}

Dim operator-(const Dim& a) { return a * -1; }
Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

std::string to_string(const Dim& dim) {
  if (dim.is_static()) return std::to_string(dim.constant_term());
  std::string text;
  for (const Term& term : all_terms(dim)) {
    if (term.coefficient == 0) continue;
    const bool negative = term.coefficient < 0;
    text += text.empty() ? (negative ? "-" : "") : (negative ? " - " : " + ");
    std::vector<std::string> parts;
    const std::string magnitude = std::to_string(term.coefficient).substr(negative ? 1 : 0);
    if (magnitude != "1" || term.factors.empty()) parts.push_back(magnitude);
    for (const FactorPtr& factor : term.factors) parts.push_back(factor_text(*factor));
    text += join(parts, "*");
  }
  return text;
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim& dim : dims) result = result * dim;
  return result;
}

bool is_static(std::span<const Dim> dims) {
  return std::all_of(dims.begin(), dims.end(), [](const Dim& dim) { return dim.is_static(); });
}

std::string to_string(const Dims& dims) { return "[" + join(dims) + "]"; }

}  // namespace taper::ir
