// Operators that read or write single elements at indices, or where a mask is true.

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/drivers/indices.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

/// The corner of `view` that has the shape of `indices`, except on `axis`.
Result<View> corner(const View& view, const View& indices, int axis) {
  View result = view.at_least_1d();
  const Shape shape = indices.at_least_1d().shape;
  bool fits = result.rank() == shape.rank();
  for (int i = 0; fits && i < shape.rank(); ++i) fits = i == axis || shape[i] <= result.shape[i];
  TAPER_EXPECT(fits, "indices of shape ", indices.shape, " do not fit a tensor of shape ", view.shape);
  result.shape = shape;
  return result;
}

/// Calls `visit(element of self, element of other)` for each index, which replaces the coordinate on `dim`.
Status for_each_index(const View& self, int64_t dim, const View& indices, const View& other, void (*visit)(Run, Run)) {
  TAPER_ASSIGN(const int axis, wrap_axis(dim, self.rank()));
  if (indices.numel() == 0) return {};
  TAPER_TRY(check_index_dtype(indices.dtype));
  TAPER_ASSIGN(View starts, corner(self, indices, axis));
  TAPER_ASSIGN(const View paired, corner(other, indices, -1));
  const int64_t size = self.at_least_1d().shape[axis];
  const int64_t stride = std::exchange(starts.strides[axis], 0);
  Reader<int64_t> reader(indices);
  Cursor here(starts);
  Cursor there(paired);
  for (int64_t left = indices.numel(); left > 0; --left) {
    const int64_t index = reader.next();
    TAPER_TRY(check_index(index, 0, size));
    visit(Run(self.dtype, here.take(1).data, stride).from(index), there.take(1));
  }
  return {};
}

void read_element(Run here, Run there) { transfer(here, there, 1); }
void write_element(Run here, Run there) { transfer(there, here, 1); }

Status gather(const View& self, int64_t dim, const View& indices, Unused /*sparse_grad*/, Output out) {
  TAPER_ASSIGN(const View result, out.resize(indices.shape));
  return for_each_index(self, dim, indices, result, read_element);
}

template <void (*update)(Run, Run)>
Status scatter(const View& self, int64_t dim, const View& indices, Operand source, Output out) {
  TAPER_TRY(out.assign(self));
  const View values = source.is_number() ? *source.view().broadcast(indices.shape) : source.view();
  return for_each_index(out.tensor(), dim, indices, values, update);
}

/// Calls `visit(element of masked, next element of list)` wherever the mask is true.
Status for_each_masked(const View& masked, const View& mask, const View& list, void (*visit)(Run, Run)) {
  Reader<int64_t> flags(mask, DType::boolean);
  Cursor here(masked);
  Cursor there(list);
  int64_t used = 0;
  for (int64_t left = mask.numel(); left > 0; --left) {
    const Run element = here.take(1);
    if (flags.next() == 0) continue;
    TAPER_EXPECT(used++ < list.numel(), "the mask selects more than the ", list.numel(), " elements given");
    visit(element, there.take(1));
  }
  return {};
}

Status masked_select(const View& self, const View& mask, Output out) {
  TAPER_ASSIGN(const Shape shape, broadcast_shapes(self.shape, mask.shape));
  TAPER_ASSIGN(const View result, out.resize({count_nonzero(*mask.broadcast(shape))}));
  return for_each_masked(*self.broadcast(shape), *mask.broadcast(shape), result, read_element);
}

Status masked_scatter(const View& self, const View& mask, const View& source, Output out) {
  TAPER_ASSIGN(const Shape shape, broadcast_shapes(self.shape, mask.shape));
  TAPER_TRY(out.assign(self.broadcast(shape)));
  return for_each_masked(out.tensor(), *mask.broadcast(shape), source, write_element);
}

Status nonzero(const View& self, Output out) {
  TAPER_ASSIGN(const View result, out.resize({count_nonzero(self), self.rank()}));
  Reader<int64_t> flags(self, DType::boolean);
  Writer<int64_t> writer(result);
  for (int64_t i = 0; i < self.numel(); ++i) {
    if (flags.next() == 0) continue;
    for (int axis = 0; axis < self.rank(); ++axis) writer.put(i / self.strides[axis] % self.shape[axis]);
  }
  return {};
}

Status repeat_interleave(const View& repeats, std::optional<int64_t> output_size, Output out) {
  TAPER_TRY(check_index_dtype(repeats.dtype));
  int64_t total = 0;
  for (int64_t i = 0; i < repeats.numel(); ++i) {
    const auto count = load<int64_t>(repeats, i);
    TAPER_EXPECT(count >= 0 && count <= max_extent - total, "cannot repeat an element ", count, " times");
    total += count;
  }
  TAPER_EXPECT(output_size.value_or(total) == total, "expected ", *output_size, " repeats in all, found ", total);
  TAPER_ASSIGN(const View result, out.resize({total}));
  for (int64_t i = 0, done = 0; i < repeats.numel(); ++i) {
    for (auto left = load<int64_t>(repeats, i); left > 0 && done < total; --left) store(result, done++, i);
  }
  return {};
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                                        \
  KERNEL(aten, gather, out, run<gather>)                                           \
  KERNEL(aten, masked_scatter, out, run<masked_scatter>)                           \
  KERNEL(aten, masked_select, out, run<masked_select>)                             \
  KERNEL(aten, nonzero, out, run<nonzero>)                                         \
  KERNEL(aten, repeat_interleave, Tensor_out, run<repeat_interleave>)              \
  KERNEL(aten, scatter, src_out, run<scatter<write_element>>)                      \
  KERNEL(aten, scatter, value_out, run<scatter<write_element>>)                    \
  KERNEL(aten, scatter_add, out, run<scatter<combine_element<plus, plus>>>)        \
  KERNEL(taper, scatter_max, out, run<scatter<combine_element<maximum, maximum>>>) \
  KERNEL(taper, scatter_min, out, run<scatter<combine_element<minimum, minimum>>>) \
  KERNEL(taper, scatter_mul, out, run<scatter<combine_element<multiplied, multiplied>>>)

TAPER_KERNEL_FAMILY(gather_kernels, TAPER_TABLE)

}  // namespace taper::kernels
