#include "taper/ops/core/movement.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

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

Value concatenate(const Values& tensors, int64_t dim) {
  require(!tensors.empty(), "expected at least one tensor");
  DType dtype = tensors.front().dtype();
  for (const Value tensor : tensors) dtype = promote_types(dtype, tensor.dtype());
  Values parts;
  for (const Value tensor : tensors) {
    // PyTorch lets a tensor of shape [0] stand beside tensors of any rank.
    if (tensor.shape() != Dims{0}) parts.push_back(cast({tensor, dtype}));
  }
  return parts.empty() ? cast({tensors.front(), dtype}) : cat({parts, wrap_axis(dim, parts.front().rank())});
}

Value stack(const Values& tensors, int64_t dim) {
  Values parts;
  for (const Value tensor : tensors) parts.push_back(unsqueeze(tensor, dim));
  return concatenate(parts, dim);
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

/// `widths` are pairs that start at the last axis. A negative one crops.
Value pad_constant(Value self, const Dims& widths, double value) {
  require(widths.size() % 2 == 0 && std::ssize(widths) <= 2 * self.rank(), "{} is not a padding of {}", widths,
          self.shape());
  Dims before(self.rank(), 0), after(self.rank(), 0), cropped_before = before, cropped_after = after;
  for (size_t pair = 0; pair < widths.size() / 2; ++pair) {
    const size_t axis = self.rank() - 1 - pair;
    before[axis] = max(widths[2 * pair], 0);
    after[axis] = max(widths[2 * pair + 1], 0);
    cropped_before[axis] = before[axis] - widths[2 * pair];
    cropped_after[axis] = after[axis] - widths[2 * pair + 1];
  }
  Value result = pad({self, before, after, value});
  for (int64_t axis = 0; axis < self.rank(); ++axis) {
    result = slice({result, axis, cropped_before[axis], result.dim(axis) - cropped_after[axis]});
  }
  return result;
}

Value scatter_slice(Value self, Value source, int64_t dim, const std::optional<Dim>& start,
                    const std::optional<Dim>& end, int64_t step) {
  const Slice part = python_slice(self, dim, start, end, step);
  return slice_scatter({self, cast({source, self.dtype()}), part.axis, part.start, part.end, part.step});
}

}  // namespace

void add_aten_copy(Library& library) {
  library.define("clone|lift_fresh_copy(self)", itself);
  library.define("alias|detach|lift_fresh|resolve_conj|resolve_neg(self)", itself, Aliasing::always);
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
  library.define("constant_pad_nd(self, pad, value=0)", pad_constant);
  library.define("slice_scatter(self, src, dim=0, start=None, end=None, step=1)", scatter_slice);
  library.define("select_scatter(self, src, dim, index)", [](Value self, Value source, int64_t dim, const Dim& index) {
    const Dim start = mod(index, self.dim(dim));
    return scatter_slice(self, unsqueeze(source, dim), dim, start, start + 1, 1);
  });
}

}  // namespace taper::ops
