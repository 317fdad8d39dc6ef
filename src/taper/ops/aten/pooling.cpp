#include "taper/ops/core/pooling.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/library.h"

namespace taper::ops {
namespace {

Value batched(Value x) { return x.rank() == 3 ? unsqueeze(x, 0) : x; }
Value batched_like(Value self, Value result) { return self.rank() == 3 ? squeeze(result, {0}) : result; }
/// No stride means the kernel's size.
Ints stride_or(const Ints& stride, const Ints& kernel) { return per_axis(stride.empty() ? kernel : stride, 2); }

MaxPool max_pool_of(Value self, const Ints& kernel, const Ints& stride, const Ints& padding, const Ints& dilation,
                    bool ceil_mode) {
  return {batched(self),        per_axis(kernel, 2),   stride_or(stride, kernel),
          per_axis(padding, 2), per_axis(dilation, 2), ceil_mode};
}

Value pool_max(Value self, const Ints& kernel, const Ints& stride, const Ints& padding, const Ints& dilation,
               bool ceil_mode) {
  return batched_like(self, max_pool2d(max_pool_of(self, kernel, stride, padding, dilation, ceil_mode)));
}

/// The indices come from a node of their own, which goes when nothing uses them.
Values pool_max_with_indices(Value self, const Ints& kernel, const Ints& stride, const Ints& padding,
                             const Ints& dilation, bool ceil_mode) {
  const MaxPool pool = max_pool_of(self, kernel, stride, padding, dilation, ceil_mode);
  return {batched_like(self, max_pool2d(pool)), batched_like(self, max_pool2d_with_indices(pool)[1])};
}

Value pool_average(Value self, const Ints& kernel, const Ints& stride, const Ints& padding, bool ceil_mode,
                   bool count_include_pad, std::optional<int64_t> divisor) {
  return batched_like(self, avg_pool2d({batched(self), per_axis(kernel, 2), stride_or(stride, kernel),
                                        per_axis(padding, 2), ceil_mode, count_include_pad, divisor}));
}

Value pool_adaptively(Value self, const Dims& output_size) {
  const Dims size = output_size.size() == 1 ? Dims(2, output_size.front()) : output_size;
  if (size == Dims{1, 1}) return reduce(mean, self, Ints{-2, -1}, true);
  return batched_like(self, adaptive_avg_pool2d({batched(self), size}));
}

}  // namespace

void add_aten_pooling(Library& library) {
  library.define("max_pool2d(self, kernel_size, stride=[], padding=0, dilation=1, ceil_mode=False)", pool_max);
  library.define("max_pool2d_with_indices(self, kernel_size, stride=[], padding=0, dilation=1, ceil_mode=False)",
                 pool_max_with_indices);
  library.define(
      "avg_pool2d(self, kernel_size, stride=[], padding=0, ceil_mode=False, count_include_pad=True, "
      "divisor_override=None)",
      pool_average);
  library.define("adaptive_avg_pool2d|_adaptive_avg_pool2d(self, output_size)", pool_adaptively);
}

}  // namespace taper::ops
