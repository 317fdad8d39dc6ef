#include "taper/backends/arm/lowering/resize_axis.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "taper/ir/sizes/bindings.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::backends::tosa {
namespace {

using Mode = ResizedAxis::Mode;

// TOSA's limits.
constexpr int64_t max_size = 16383, max_numerator = 2048, max_shrink = 16, max_growth = 256;

/// The axis at one of its sizes.
struct Case {
  int64_t from, to;
  std::optional<double> scale;
  ir::SizeBindings symbols;
};

bool is_nearest(Mode mode) { return mode != Mode::bilinear && mode != Mode::aligned_bilinear; }

void add_cases(const ResizedAxis& axis, std::span<const ir::SymbolPtr> open, ir::SizeBindings& symbols,
               std::vector<Case>& cases) {
  if (!open.empty()) {
    const ir::Symbol& symbol = *open.front();
    for (int64_t value = std::max<int64_t>(symbol.range.min, 1); value <= std::min(symbol.range.max, max_size);
         ++value) {
      symbols.bind(symbol, value);
      add_cases(axis, open.subspan(1), symbols, cases);
    }
    return;
  }
  const int64_t from = symbols.evaluate(axis.from), to = symbols.evaluate(axis.to);
  if (std::min(from, to) < 1 || std::max(from, to) > max_size) return;
  const bool ignores_scale =
      (axis.mode == Mode::bilinear && to == from) || (axis.mode == Mode::nearest && (to == from || to == 2 * from));
  cases.push_back({from, to, ignores_scale ? std::nullopt : axis.scale, symbols});
}

/// Those that TOSA's limit on sizes allows. The reference model refuses the others when they come.
std::vector<Case> cases_of(const ResizedAxis& axis) {
  constexpr double most_cases = 1 << 16;
  std::vector<ir::SymbolPtr> symbols;
  axis.from.collect_symbols(symbols);
  axis.to.collect_symbols(symbols);
  double count = 1;
  for (const ir::SymbolPtr& symbol : symbols)
    count *= static_cast<double>(std::min(symbol->range.max, max_size) - std::max<int64_t>(symbol->range.min, 1) + 1);
  require(count <= most_cases, "resizing {} to {} has too many pairs of sizes to check; export them with a lower max",
          axis.from, axis.to);
  std::vector<Case> cases;
  ir::SizeBindings bindings;
  add_cases(axis, symbols, bindings, cases);
  require(!cases.empty(), "TOSA resizes sizes from 1 to {}, not {} to {}", max_size, axis.from, axis.to);
  return cases;
}

/// The last convergent of the continued fraction whose numerator TOSA can hold.
std::pair<int64_t, int64_t> fraction_near(double value) {
  int64_t p = 1, q = 0, earlier_p = 0, earlier_q = 1;
  for (double rest = value; rest < max_size;) {
    const auto whole = static_cast<int64_t>(rest + 1e-9);
    if (q > 0 && whole * p + earlier_p > max_numerator / 2) break;
    earlier_p = std::exchange(p, whole * p + earlier_p);
    earlier_q = std::exchange(q, whole * q + earlier_q);
    rest = 1 / std::max(rest - static_cast<double>(whole), 1e-9);
  }
  return {p, q};
}

/// For a growth of `p / q`.
Sampling sampling_for(Mode mode, const ir::Dim& p, const ir::Dim& q, const ir::Dim& from, const ir::Dim& to) {
  Sampling result{p, q, 0};
  if (mode != Mode::aligned_bilinear) {
    // TOSA rounds a nearest position, where PyTorch's plain mode rounds it down. With a whole factor both forms pick
    // the same elements, and the Ethos-U55 takes only the centred one.
    const bool centred = mode == Mode::bilinear || mode == Mode::nearest_exact || q == 1;
    result = {p * 2, q * 2, centred ? q - p : -p};
  }
  result.border = result.denominator * (to - 1) - result.numerator * (from - 1) + result.offset;
  return result;
}

Sampling sampling_at(Mode mode, const Case& size) {
  const auto& [from, to, scale, symbols] = size;
  if (mode == Mode::aligned_bilinear && from == 1) mode = Mode::bilinear;
  if (mode == Mode::aligned_bilinear && to == 1) return sampling_for(mode, 1, 1, from, to);
  const int64_t ends = mode == Mode::aligned_bilinear ? 1 : 0, common = std::gcd(to - ends, from - ends);
  const auto [p, q] = scale ? fraction_near(*scale) : std::pair((to - ends) / common, (from - ends) / common);
  require(!scale || is_nearest(mode) || std::abs(*scale * static_cast<double>(q) / static_cast<double>(p) - 1) < 1e-7,
          "TOSA's scale is a fraction with a numerator up to {}, and none is {}", max_numerator / 2, scale.value_or(0));
  return sampling_for(mode, p, q, from, to);
}

void require_legal(const Sampling& sampling, const Case& size, std::string_view advice = {}) {
  const int64_t n = sampling.numerator.value(), d = sampling.denominator.value();
  const int64_t offset = sampling.offset.value(), border = sampling.border.value();
  require(n > 0 && n <= max_numerator && d > 0 && d < max_shrink * n && n <= max_growth * d && offset >= -n &&
              offset < max_shrink * n && border >= -max_shrink * n && border < n,
          "resizing {} to {} needs the scale {}/{} and the border {}, which are beyond TOSA's limits{}", size.from,
          size.to, n, d, border, advice);
}

/// PyTorch finds its nearest element in float32, and so misses some that lie exactly on a boundary.
void require_same_elements(Mode mode, const Sampling& sampling, const Case& size) {
  const int64_t n = sampling.numerator.value(), d = sampling.denominator.value(), offset = sampling.offset.value();
  const float step =
      size.scale ? static_cast<float>(1 / *size.scale) : static_cast<float>(size.from) / static_cast<float>(size.to);
  for (int64_t i = 0; i < size.to; ++i) {
    const float position = (static_cast<float>(i) + (mode == Mode::nearest_exact ? 0.5F : 0.0F)) * step;
    const int64_t theirs = std::min(static_cast<int64_t>(position), size.from - 1);
    const int64_t ours = std::clamp<int64_t>((2 * (i * d + offset) + n) / (2 * n), 0, size.from - 1);
    require(ours == theirs, "resizing {} to {}, PyTorch's float32 arithmetic picks element {} where TOSA picks {}",
            size.from, size.to, theirs, ours);
  }
}

Sampling dynamic_sampling(const ResizedAxis& axis) {
  const auto& [mode, from, to, scale] = axis;
  if (mode == Mode::aligned_bilinear) {
    // A lone element has no distance between its corners, and any scale that stays inside it will do.
    const ir::Dim is_lone = 2 - min(from, 2);
    return sampling_for(mode, max(to - 1, 1) + is_lone, max(from - 1, 1), from, to);
  }
  if (!scale) return sampling_for(mode, to, from, from, to);
  const auto [p, q] = fraction_near(*scale);
  return sampling_for(mode, p, q, from, floor_div(from * p, q));
}

void require_right_at(Mode mode, const Sampling& dynamic, const Case& size) {
  const auto at = [&](const ir::Dim& dim) { return size.symbols.evaluate(dim); };
  const int64_t n = at(dynamic.numerator), d = at(dynamic.denominator), offset = at(dynamic.offset);
  const Sampling found{n, d, offset, at(dynamic.border)}, wanted = sampling_at(mode, size);
  require_legal(found, size, "; export it with a narrower range");
  const bool same_positions =
      wanted.denominator * n == wanted.numerator * d && wanted.offset * n == wanted.numerator * offset;
  require(found.border == d * (size.to - 1) - n * (size.from - 1) + offset &&
              (is_nearest(mode) || size.from == 1 || same_positions),
          "PyTorch treats resizing {} to {} as a special case; leave that size out of the range", size.from, size.to);
  if (is_nearest(mode)) require_same_elements(mode, found, size);
}

}  // namespace

Sampling sampling_of(const ResizedAxis& axis, bool may_be_dynamic) {
  const std::vector<Case> cases = cases_of(axis);
  const Sampling first = sampling_at(axis.mode, cases.front());
  const auto other =
      std::ranges::find_if(cases, [&](const Case& size) { return sampling_at(axis.mode, size) != first; });
  if (other == cases.end()) {
    // With one scale, the largest size has the elements of all the others.
    const Case& largest = *std::ranges::max_element(cases, {}, &Case::to);
    require_legal(first, largest);
    if (is_nearest(axis.mode)) require_same_elements(axis.mode, first, largest);
    return first;
  }
  require(may_be_dynamic,
          "RESIZE's scale, offset and border are constants, but they differ between resizing {} to {} and {} to {}; "
          "--tosa-version 1.1 can compute them",
          cases.front().from, cases.front().to, other->from, other->to);
  Sampling dynamic = dynamic_sampling(axis);
  for (const Case& size : cases) require_right_at(axis.mode, dynamic, size);
  return dynamic;
}

}  // namespace taper::backends::tosa
