// Interval arithmetic over sizes.
#include <algorithm>
#include <cmath>

#include "taper/ir/sizes/dim.h"

namespace taper::ir {
namespace {

bool is_unbounded(int64_t bound) { return bound == INT64_MIN || bound == INT64_MAX; }

int64_t add_bounds(int64_t a, int64_t b, int64_t unbounded) {
  int64_t sum = 0;
  return is_unbounded(a) || is_unbounded(b) || __builtin_add_overflow(a, b, &sum) ? unbounded : sum;
}

int64_t multiply_bounds(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t result = 0;
  if (!is_unbounded(a) && !is_unbounded(b) && !__builtin_mul_overflow(a, b, &result)) return result;
  return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
}

int64_t divide_bounds(int64_t a, int64_t b) { return is_unbounded(a) ? a : floor_div(a, b).value(); }

int64_t scale_bound(int64_t bound, double scale) {
  const double result = static_cast<double>(bound) * scale;
  if (!is_unbounded(bound) && std::abs(result) < 0x1p62) return static_cast<int64_t>(result);
  return result > 0 ? INT64_MAX : INT64_MIN;
}

/// The range of a function that is monotonic in each argument.
Range over_corners(Range a, Range b, int64_t (*apply)(int64_t, int64_t)) {
  const auto [low, high] =
      std::minmax({apply(a.min, b.min), apply(a.min, b.max), apply(a.max, b.min), apply(a.max, b.max)});
  return {low, high};
}

Range range_of(const Factor& factor) {
  const Range a = factor.a.range();
  const Range b = factor.b.range();
  switch (factor.kind) {
    case Factor::Kind::symbol: return factor.symbol->range;
    case Factor::Kind::min: return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case Factor::Kind::max: return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case Factor::Kind::scaled: return {scale_bound(a.min, factor.scale), scale_bound(a.max, factor.scale)};
    default: break;
  }
  if (b.min < 0 || b.max == 0) return {};
  if (factor.kind == Factor::Kind::mod) return {0, is_unbounded(b.max) ? b.max : b.max - 1};
  return over_corners(a, {std::max<int64_t>(b.min, 1), b.max}, divide_bounds);
}

}  // namespace

Range Dim::range() const {
  Range sum{constant_, constant_};
  for (const Term& term : terms()) {
    Range part{term.coefficient, term.coefficient};
    for (const auto& factor : term.factors) part = over_corners(part, range_of(*factor), multiply_bounds);
    sum = {add_bounds(sum.min, part.min, INT64_MIN), add_bounds(sum.max, part.max, INT64_MAX)};
  }
  return sum;
}

bool always_at_least(const Dim& a, const Dim& b) {
  if (a.range().min >= b.range().max) return true;
  if (a.is_static() || b.is_static()) return false;
  return (a - b).range().min >= 0;
}

bool may_be_equal(const Dim& a, const Dim& b) {
  if (a.is_static() && b.is_static()) return a == b;
  const Range difference = (a - b).range();
  return difference.min <= 0 && difference.max >= 0;
}

}  // namespace taper::ir
