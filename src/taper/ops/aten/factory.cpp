#include <cmath>

#include "taper/ops/core/factory.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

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
Value filled_like(Value self, std::optional<DType> dtype) {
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

}  // namespace

void add_aten_factory(Library& library) {
  library.define("full(size, fill_value, dtype=None)", filled);
  library.define("zeros|empty.memory_format(size, dtype=None)", filled_with<0>);
  library.define("ones(size, dtype=None)", filled_with<1>);
  library.define("scalar_tensor(s, dtype=None)", [](const Operand& value, DType dtype) { return value.to(dtype); });

  library.define("new_full(self, size, fill_value, dtype=None)", new_filled);
  library.define("new_zeros|new_empty(self, size, dtype=None)", new_filled_with<0>);
  library.define("new_ones(self, size, dtype=None)", new_filled_with<1>);
  library.define("zeros_like|empty_like(self, dtype=None)", filled_like<0>);
  library.define("ones_like(self, dtype=None)", filled_like<1>);
  library.define("full_like(self, fill_value, dtype=None)",
                 [](Value self, const Operand& value, std::optional<DType> dtype) {
                   return new_filled(self, self.shape(), value, dtype);
                 });

  library.define("arange|arange.start|arange.start_step(start=0, end, step=1, dtype=None)", range_of);
}

}  // namespace taper::ops
