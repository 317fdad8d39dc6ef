// The operations on sizes that may leave a factor behind, and the rules that avoid one.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "taper/ir/sizes/dim.h"
#include "taper/support/error.h"

namespace taper::ir {
namespace {

using Kind = Factor::Kind;
using Term = Dim::Term;

int64_t floor_quotient(int64_t a, int64_t b) {
  require(b != 0, "a size is divided by zero");
  if (b == -1) return (-Dim(a)).value();
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// `a / b`, if `b` is one product that divides every term of `a`.
std::optional<Dim> divide_exactly(const Dim& a, const Dim& b) {
  if (b.terms().size() != 1 || b.constant_term() != 0 || a.constant_term() != 0) return std::nullopt;
  const Term& divisor = b.terms().front();
  std::vector<Term> quotient(a.terms().begin(), a.terms().end());
  for (Term& term : quotient) {
    if (divisor.coefficient < 0 || term.coefficient % divisor.coefficient != 0) return std::nullopt;
    term.coefficient /= divisor.coefficient;
    for (const auto& factor : divisor.factors) {
      const auto same = std::find_if(term.factors.begin(), term.factors.end(),
                                     [&](const auto& other) { return Dim(*other) == Dim(*factor); });
      if (same == term.factors.end()) return std::nullopt;
      term.factors.erase(same);
    }
  }
  return Dim(0, std::move(quotient));
}

Dim divide_by_constant(const Dim& a, int64_t divisor) {
  // a = whole * divisor + rest, and only the rest needs a division.
  std::vector<Term> whole_terms;
  int64_t common = divisor;
  for (const Term& term : a.terms()) {
    if (term.coefficient % divisor == 0) whole_terms.push_back({term.coefficient / divisor, term.factors});
    common = std::gcd(common, term.coefficient % divisor);
  }
  const Dim whole(floor_quotient(a.constant_term(), divisor), std::move(whole_terms));
  const Dim rest = a - whole * divisor;
  if (const Range range = rest.range(); range.min >= 0 && range.max < divisor) return whole;
  if (common > 1) return whole + floor_div(floor_div(rest, common), divisor / common);

  // (x // m + k) // n is (x + k*m) // (m*n), which keeps the sizes of a strided network flat.
  if (const Term& term = rest.terms().front(); rest.terms().size() == 1 && term.coefficient == 1) {
    const Factor& inner = *term.factors.front();
    if (term.factors.size() == 1 && inner.kind == Kind::floor_div && inner.b.is_static()) {
      return whole + floor_div(inner.a + inner.b * rest.constant_term(), inner.b * divisor);
    }
  }
  return whole + Dim(Factor{.kind = Kind::floor_div, .a = rest, .b = divisor});
}

}  // namespace

Dim floor_div(const Dim& a, const Dim& b) {
  if (b.is_static()) {
    if (a.is_static() || b == 0) return floor_quotient(a.constant_term(), b.value());
    return b.value() < 0 ? floor_div(-a, -b) : divide_by_constant(a, b.value());
  }
  if (a == b) return 1;
  if (const auto quotient = divide_exactly(a, b)) return *quotient;
  return Dim(Factor{.kind = Kind::floor_div, .a = a, .b = b});
}

Dim mod(const Dim& a, const Dim& b) {
  Dim remainder = a - floor_div(a, b) * b;
  if (remainder.is_static() || remainder == a) return remainder;
  return Dim(Factor{.kind = Kind::mod, .a = a, .b = b});
}

Dim ceil_div(const Dim& a, const Dim& b) { return floor_div(a + b - 1, b); }

Dim min(const Dim& a, const Dim& b) {
  if (always_at_least(b, a)) return a;
  if (always_at_least(a, b)) return b;
  return Dim(Factor{.kind = Kind::min, .a = a, .b = b});
}

Dim max(const Dim& a, const Dim& b) {
  if (always_at_least(a, b)) return a;
  if (always_at_least(b, a)) return b;
  return Dim(Factor{.kind = Kind::max, .a = a, .b = b});
}

Dim scaled(const Dim& a, double scale) {
  require(scale > 0 && scale < 0x1p31, "expected a positive scale of a size, got {}", scale);
  if (a.is_static()) {
    const double result = static_cast<double>(a.value()) * scale;
    require(std::abs(result) < 0x1p62, "the size {} * {} overflows 64 bits", a.value(), scale);
    return static_cast<int64_t>(result);
  }
  // A scale with few binary digits multiplies without rounding, so integer arithmetic says the same.
  constexpr int64_t denominator = 1024;
  if (const double numerator = scale * denominator; numerator == std::floor(numerator) && always_at_least(a, 0)) {
    return floor_div(a * static_cast<int64_t>(numerator), denominator);
  }
  return Dim(Factor{.kind = Kind::scaled, .a = a, .scale = scale});
}

Dim is_at_least(const Dim& a, const Dim& b) {
  if (always_at_least(a, b)) return 1;
  if (always_at_least(b - 1, a)) return 0;
  return min(max(a - b + 1, 0), 1);
}

Dim is_equal(const Dim& a, const Dim& b) { return is_at_least(a, b) * is_at_least(b, a); }

}  // namespace taper::ir
