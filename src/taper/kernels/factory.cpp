// Operators that make a tensor from nothing but sizes and numbers.

#include <cmath>

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/drivers/arithmetic.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

Status full(const Shape& sizes, Operand value, Output out) { return out.assign(value.view().broadcast(sizes)); }
Status fill(const View& self, Operand value, Output out) { return full(self.shape, value, out); }
Status full_like(const View& self, Operand value, Unused /*memory_format*/, Output out) {
  return fill(self, value, out);
}
Status scalar_tensor(Operand value, Output out) { return full({}, value, out); }
Status all_zeros(const Shape& sizes, Output out) { return full(sizes, Scalar(0.0), out); }
Status all_ones(const Shape& sizes, Output out) { return full(sizes, Scalar(1.0), out); }
/// Zeros, so that a result never depends on what the memory held before.
Status empty(const Shape& sizes, Unused /*layout*/, Output out) { return all_zeros(sizes, out); }

template <class T>
Status write_steps(T start, T step, double count, Output out) {
  TAPER_EXPECT(count >= 0 && count <= max_extent, "the step does not lead from the start to the end");
  TAPER_ASSIGN(const View result, out.resize({static_cast<int64_t>(count)}));
  Writer<T> writer(result);
  for (int64_t i = 0; i < result.numel(); ++i) writer.put(plus(start, multiplied(static_cast<T>(i), step)));
  return {};
}

Status arange(Scalar start, Scalar end, Scalar step, Output out) {
  const bool whole = !is_float(start.dtype()) && !is_float(end.dtype()) && !is_float(step.dtype());
  const double span =
      whole ? static_cast<double>(plus(end.integer(), negated(start.integer()))) : end.real() - start.real();
  const double count = std::ceil(span / step.real());
  if (is_float(out.dtype())) return write_steps(start.real(), step.real(), count, out);
  return write_steps(start.integer(), step.integer(), count, out);
}

Status arange_to(Scalar end, Output out) { return arange(int64_t{0}, end, int64_t{1}, out); }

}  // namespace

#define TAPER_TABLE(KERNEL)                            \
  KERNEL(aten, arange, out, run<arange_to>)            \
  KERNEL(aten, arange, start_out, run<arange>)         \
  KERNEL(aten, empty, out, run<empty>)                 \
  KERNEL(aten, fill, Scalar_out, run<fill>)            \
  KERNEL(aten, fill, Tensor_out, run<fill>)            \
  KERNEL(aten, full, out, run<full>)                   \
  KERNEL(aten, full_like, out, run<full_like>)         \
  KERNEL(aten, ones, out, run<all_ones>)               \
  KERNEL(aten, scalar_tensor, out, run<scalar_tensor>) \
  KERNEL(aten, zeros, out, run<all_zeros>)             \
  KERNEL(dim_order_ops, _empty_dim_order, out, run<empty>)

TAPER_KERNEL_FAMILY(factory_kernels, TAPER_TABLE)

}  // namespace taper::kernels
