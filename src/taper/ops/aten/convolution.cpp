#include "taper/ops/core/convolution.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/library.h"

namespace taper::ops {
namespace {

/// Takes the lists in PyTorch's short forms, and an input with no batch axis.
Value convolve(Value input, Value weight, MaybeValue bias, const Ints& stride, const Ints& padding,
               const Ints& dilation, bool transposed, const Ints& output_padding, int64_t groups) {
  const int64_t axes = weight.rank() - 2;
  require(axes >= 1, "expected a weight with a spatial dimension, got {}", weight.shape());
  const bool batched = input.rank() == weight.rank();
  const Value result = convolution({batched ? input : unsqueeze(input, 0), weight, bias, per_axis(stride, axes),
                                    per_axis(padding, axes), per_axis(dilation, axes), transposed,
                                    transposed ? per_axis(output_padding, axes) : Ints(axes, 0), groups});
  return batched ? result : squeeze(result, {0});
}

Value convolve_with_named_padding(Value input, Value weight, MaybeValue bias, const Ints& stride,
                                  const std::string& padding, const Ints& dilation, int64_t groups) {
  require(padding == "same" || padding == "valid", "expected the padding 'same' or 'valid', got '{}'", padding);
  if (padding == "valid") return convolve(input, weight, bias, stride, {0}, dilation, false, {}, groups);

  // An even kernel needs one more element after the input than before it.
  const int64_t axes = weight.rank() - 2;
  const Dims none(input.rank(), 0);
  Dims extra = none;
  Ints both_sides;
  for (int64_t i = 0; i < axes; ++i) {
    const int64_t total = ((weight.dim(i + 2) - 1) * per_axis(dilation, axes)[i]).value();
    both_sides.push_back(total / 2);
    extra = with_size(extra, input.rank() - axes + i, total % 2);
  }
  const Value padded = extra == none ? input : pad({input, none, extra, 0});
  return convolve(padded, weight, bias, stride, both_sides, dilation, false, {}, groups);
}

}  // namespace

void add_aten_convolution(Library& library) {
  library.define("convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)",
                 convolve);
  library.define(
      "conv1d|conv2d|conv3d(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1)",
      [](Value input, Value weight, MaybeValue bias, const Ints& stride, const Ints& padding, const Ints& dilation,
         int64_t groups) { return convolve(input, weight, bias, stride, padding, dilation, false, {}, groups); });
  library.define(
      "conv1d.padding|conv2d.padding|conv3d.padding"
      "(input, weight, bias=None, stride=1, padding='valid', dilation=1, groups=1)",
      convolve_with_named_padding);
  library.define(
      "conv_transpose1d|conv_transpose2d.input|conv_transpose3d.input"
      "(input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1)",
      [](Value input, Value weight, MaybeValue bias, const Ints& stride, const Ints& padding,
         const Ints& output_padding, int64_t groups, const Ints& dilation) {
        return convolve(input, weight, bias, stride, padding, dilation, true, output_padding, groups);
      });
}

}  // namespace taper::ops
