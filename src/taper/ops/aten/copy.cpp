
#include "taper/ops/aten/common.h"

namespace taper::ops {
namespace {

Value itself(Value self) { return self; }

/// Import reads `copy` itself, to learn whether the result shares memory with `self`.
Value convert(Value self, std::optional<DType> dtype, bool /*copy*/) {
  return cast({self, dtype.value_or(self.dtype())});
}

Value overwrite(Value self, const Operand& source) {
  Value value = source.to(self.dtype());
  if (value.rank() > self.rank()) value = squeeze(value, axis_range(0, value.rank() - self.rank()));
  return expand({value, self.shape()});
}

Value repeat(Value self, const Dims& repeats) {
  require(std::ssize(repeats) >= self.rank(), "{} repeats are too few for {}", repeats.size(), self.shape());
  const Dims shape = joined(Dims(repeats.size() - self.rank(), 1), self.shape());
  Dims spaced, copies, result;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (repeats[axis] != 1) {
      spaced.emplace_back(1);
      copies.push_back(repeats[axis]);
    }
    spaced.push_back(shape[axis]);
    copies.push_back(shape[axis]);
    result.push_back(shape[axis] * repeats[axis]);
  }
  return view({expand({view({self, spaced}), copies}), result});
}

Value scatter_slice(Value self, Value source, int64_t dim, const std::optional<Dim>& start,
                    const std::optional<Dim>& end, int64_t step) {
  const Slice part = python_slice(self, dim, start, end, step);
  return slice_scatter({self, cast({source, self.dtype()}), part.axis, part.start, part.end, part.step});
}

}  // namespace

void add_aten_copy(Library& library) {
  library.define("clone|lift_fresh_copy(self)", itself);
  library.define("alias|detach|lift_fresh|resolve_conj|resolve_neg|positive|real|conj|conj_physical(self)", itself,
                 Aliasing::always);
  library.define("contiguous(self)", itself, Aliasing::if_possible);
  library.define("to.dtype|to.dtype_layout|to.device(self, dtype=None, copy=False)", convert, Aliasing::if_possible);
  library.define(
      "to.other|type_as(self, other, copy=False)",
      [](Value self, Value other, bool copy) { return convert(self, other.dtype(), copy); }, Aliasing::if_possible);
  library.define("_to_copy(self, dtype=None)",
                 [](Value self, std::optional<DType> dtype) { return convert(self, dtype, true); });

  library.define("copy(self, src)", overwrite);
  library.define("fill.Scalar|fill.Tensor(self, value)", overwrite);
  library.define("zero(self)", [](Value self) { return overwrite(self, 0); });

  library.define("cat|concat|concatenate(tensors, dim=0)", concatenate);
  library.define("stack(tensors, dim=0)", stack);
  library.define("repeat(self, repeats)", repeat);
  library.define("tile(self, dims)", [](Value self, const Dims& dims) {
    return repeat(self, joined(Dims(std::max<int64_t>(self.rank() - std::ssize(dims), 0), 1), dims));
  });
  library.define("slice_scatter(self, src, dim=0, start=None, end=None, step=1)", scatter_slice);
  library.define("select_scatter(self, src, dim, index)", [](Value self, Value source, int64_t dim, const Dim& index) {
    const Dim start = mod(index, self.dim(dim));
    return scatter_slice(self, unsqueeze(source, dim), dim, start, start + 1, 1);
  });
}

}  // namespace taper::ops
