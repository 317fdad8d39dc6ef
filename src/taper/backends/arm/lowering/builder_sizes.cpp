// Sizes as operands: constants in TOSA 1.0, and in the draft of 1.1 arithmetic on the sizes of tensors.

#include <cmath>

#include "taper/backends/arm/lowering/builder.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/ops/vocabulary.h"

namespace taper::backends::tosa {

Id Builder::sizes(const ir::Dims& dims) {
  const int64_t count = std::ssize(dims);
  if (is_static(dims)) {
    graph_.tensors.push_back(
        {Element::sizes, {count}, HostTensor::from_values(DType::i64, {count}, static_shape(dims).span())});
    shapes_.push_back({count});
    return static_cast<Id>(shapes_.size() - 1);
  }
  require(profile_.shape_operators, "TOSA 1.0 cannot compute the sizes {} at run time; --tosa-version 1.1 can", dims);
  std::vector<Id> parts;
  for (const ir::Dim& size : dims) parts.push_back(computed_size(size));
  return count == 1 ? parts[0] : add(Op::concat_shape, parts, Element::sizes, {count});
}

Id Builder::trimmed(Id x, int64_t axis, int64_t excess, int64_t step, const ir::Dim& length) {
  const ir::Dims from = shape(x);
  const int64_t rank = std::ssize(from);
  const auto of_both = [&](Op op, Id a, Id b) { return add(op, {a, b}, Element::sizes, {1}); };
  std::vector<Id> lengths;
  for (int64_t i = 0; i < rank; ++i) lengths.push_back(add(Op::dim, {x}, Element::sizes, {1}, {.axes = {i}}));
  const Id total = of_both(Op::add_shape, lengths[axis], sizes({excess}));
  lengths[axis] = of_both(Op::sub_shape, lengths[axis], of_both(Op::mod_shape, total, sizes({step})));
  return add(Op::slice, {x, sizes(ir::Dims(rank, 0)), add(Op::concat_shape, lengths, Element::sizes, {rank})}, type(x),
             ops::with_size(from, axis, length));
}

Id Builder::computed_size(const ir::Dim& size) {
  if (size.is_static()) return sizes({size});
  if (const std::optional<Id> measured = measured_size(size)) return *measured;
  Id sum = sizes({size.constant_term()});
  for (const auto& [coefficient, factors] : size.terms()) {
    Id term = sizes({coefficient});
    for (const auto& factor : factors) term = add(Op::mul_shape, {term, computed_factor(*factor)}, Element::sizes, {1});
    sum = add(Op::add_shape, {sum, term}, Element::sizes, {1});
  }
  return sum;
}

Id Builder::computed_factor(const ir::Factor& factor) {
  using Kind = ir::Factor::Kind;
  const ir::Dim whole = factor.kind == Kind::symbol ? ir::Dim(factor.symbol) : ir::Dim(factor);
  if (const std::optional<Id> measured = measured_size(whole)) return *measured;
  const auto of_both = [&](Op op) {
    return add(op, {computed_size(factor.a), computed_size(factor.b)}, Element::sizes, {1});
  };
  if (factor.kind == Kind::min) return of_both(Op::min_shape);
  if (factor.kind == Kind::max) return of_both(Op::max_shape);
  // TOSA divides no negative size.
  if (factor.kind == Kind::floor_div && always_at_least(factor.a, 0)) return of_both(Op::div_floor_shape);
  if (factor.kind == Kind::mod && always_at_least(factor.a, 0)) return of_both(Op::mod_shape);
  // Only such a scale multiplies without rounding.
  constexpr int64_t denominator = 1024;
  const double numerator = factor.scale * denominator;
  require(factor.kind == Kind::scaled && numerator == std::floor(numerator),
          "the size {} cannot be computed from those of the node's operands", whole);
  return computed_size(floor_div(factor.a * static_cast<int64_t>(numerator), denominator));
}

/// From an axis whose size is `size`, times a constant and plus a constant.
std::optional<Id> Builder::measured_size(const ir::Dim& size) {
  for (const Id source : size_sources) {
    const ir::Dims axes = shape(source);
    for (int64_t axis = 0; axis < std::ssize(axes); ++axis) {
      if (axes[axis].is_static()) continue;
      const int64_t times = axes[axis].terms()[0].coefficient / size.terms()[0].coefficient;
      const ir::Dim plus = axes[axis] - size * times;
      if (times < 1 || !plus.is_static()) continue;
      Id result = add(Op::dim, {source}, Element::sizes, {1}, {.axes = {axis}});
      if (plus != 0) result = add(Op::sub_shape, {result, sizes({plus})}, Element::sizes, {1});
      return times == 1 ? result : add(Op::div_floor_shape, {result, sizes({times})}, Element::sizes, {1});
    }
  }
  return std::nullopt;
}

}  // namespace taper::backends::tosa
