#include <cmath>

#include "taper/ops/aten/common.h"

namespace taper::ops {
namespace {

// Import gives a factory with no tensor argument the dtype that the archive records for its result.

Value filled(const Dims& size, const Operand& value, DType dtype) { return expand({value.to(dtype), size}); }

template <int value>
Value filled_with(const Dims& size, DType dtype) {
  return filled(size, value, dtype);
}

Value new_filled(Value self, const Dims& size, const Operand& value, std::optional<DType> dtype) {
  return filled(size, value, dtype.value_or(self.dtype()));
}

template <int value>
Value new_filled_with(Value self, const Dims& size, std::optional<DType> dtype) {
  return new_filled(self, size, value, dtype);
}

template <int value>
Value same_shape_with(Value self, std::optional<DType> dtype) {
  return new_filled(self, self.shape(), value, dtype);
}

Value range_of(const Argument& start, const Argument& end, const Argument& step, DType dtype) {
  if (start.get<Dim>() && end.get<Dim>() && step.get<Dim>()) {
    const Dim count = -floor_div(start.as<Dim>() - end.as<Dim>(), step.as<Dim>());
    return cast({arange({max(count, 0)}) * step + start, dtype});
  }
  const double count = std::ceil((end.as<double>() - start.as<double>()) / step.as<double>());
  require(count >= 0 && count < 0x1p62, "cannot count from {} to {} in steps of {}", start.as<double>(),
          end.as<double>(), step.as<double>());
  const DType inner = is_float(dtype) ? DType::f64 : DType::i64;
  return cast(
      {cast({arange({static_cast<int64_t>(count)}), inner}) * scalar(step, inner) + scalar(start, inner), dtype});
}

/// The second half counts back from the end, so that both ends are exact.
Value evenly_spaced(const Operand& start, const Operand& end, const Dim& steps, MaybeDType given) {
  const DType dtype = given.value_or(DType::f32);
  const DType ends = compute_type(dtype);
  const DType inner = is_float(dtype) ? ends : DType::f64;
  const Value first = cast({start.to(ends), inner}), last = cast({end.to(ends), inner});
  const Value step = (last - first) / max(steps - 1, 1);
  const Value i = counting(steps, inner);
  return cast({choose(i < max(floor_div(steps, 2), 1), first + step * i, last - step * ((steps - 1) - i)), dtype});
}

Value log_spaced(const Operand& start, const Operand& end, const Dim& steps, double base, MaybeDType given) {
  const DType dtype = given.value_or(DType::f32);
  const auto exponent = [&](const Operand& x) { return x.to(compute_type(dtype)); };
  return cast({power(base, evenly_spaced(exponent(start), exponent(end), steps, DType::f64)), dtype});
}

}  // namespace

void add_aten_factory(Library& library) {
  library.define("full(size, fill_value, dtype=None)", filled);
  library.define("zeros|empty.memory_format(size, dtype=None)", filled_with<0>);
  library.define("ones(size, dtype=None)", filled_with<1>);
  library.define("scalar_tensor(s, dtype=None)", [](const Operand& value, DType dtype) { return value.to(dtype); });

  library.define("new_full(self, size, fill_value, dtype=None)", new_filled);
  library.define("new_zeros|new_empty(self, size, dtype=None)", new_filled_with<0>);
  library.define("new_ones(self, size, dtype=None)", new_filled_with<1>);
  library.define("zeros_like|empty_like(self, dtype=None)", same_shape_with<0>);
  library.define("ones_like(self, dtype=None)", same_shape_with<1>);
  library.define("full_like(self, fill_value, dtype=None)",
                 [](Value self, const Operand& value, std::optional<DType> dtype) {
                   return new_filled(self, self.shape(), value, dtype);
                 });

  library.define("arange|arange.start|arange.start_step(start=0, end, step=1, dtype=None)", range_of);
  library.define(
      "linspace|linspace.Tensor_Tensor|linspace.Tensor_Scalar|linspace.Scalar_Tensor(start, end, steps, dtype=None)",
      evenly_spaced);
  library.define(
      "logspace|logspace.Tensor_Tensor|logspace.Tensor_Scalar|logspace.Scalar_Tensor"
      "(start, end, steps, base=10, dtype=None)",
      log_spaced);
  // A layout changes no value.
  library.define("empty_strided(size, stride, dtype=None)",
                 [](const Dims& size, const Dims&, DType dtype) { return filled(size, 0, dtype); });
  library.define("empty_permuted(size, physical_layout, dtype=None)",
                 [](const Dims& size, const Ints&, DType dtype) { return filled(size, 0, dtype); });
}

}  // namespace taper::ops
