#include "taper/ops/core/convolution.h"

#include "taper/ops/core/movement.h"
#include "taper/ops/library.h"

namespace taper::ops {
namespace {

Type infer_convolution(const Convolution& args) {
  const auto& [input, weight, bias, stride, padding, dilation, transposed, output_padding, groups] = args;
  const int64_t axes = input.rank() - 2;
  require(axes >= 1 && axes <= 3, "expected an input with 1 to 3 spatial dimensions, got {}", input.shape());
  require_rank(weight, input.rank());
  require_same_dtype(input, weight);
  for (const Ints* list : {&stride, &padding, &dilation, &output_padding}) {
    require(std::ssize(*list) == axes, "expected {} entries, got [{}]", axes, join(*list));
  }
  require(groups >= 1 && may_be_equal(mod(weight.dim(0), groups), 0), "{} groups do not divide the weight {}", groups,
          weight.shape());
  require_same_size(input.dim(1), transposed ? weight.dim(0) : weight.dim(1) * groups,
                    "the channels of the input and of the weight");

  Dims shape{input.dim(0), transposed ? weight.dim(1) * groups : weight.dim(0)};
  if (bias) require_type(*bias, {input.dtype(), {shape[1]}}, "the bias");
  for (int64_t i = 0; i < axes; ++i) {
    const Dim& size = input.dim(i + 2);
    const Dim& kernel = weight.dim(i + 2);
    shape.push_back(transposed ? (size - 1) * stride[i] - Dim(padding[i]) * 2 + (kernel - 1) * dilation[i] +
                                     output_padding[i] + 1
                               : window_count(size, kernel, stride[i], padding[i], dilation[i], false));
  }
  return {input.dtype(), shape};
}

Value decompose_convolution(const Convolution& args) {
  if (args.input.rank() != 3) return {};
  return squeeze(convolution({unsqueeze(args.input, 2),
                              unsqueeze(args.weight, 2),
                              args.bias,
                              {1, args.stride[0]},
                              {0, args.padding[0]},
                              {1, args.dilation[0]},
                              args.transposed,
                              {0, args.output_padding[0]},
                              args.groups}),
                 {2});
}

}  // namespace

constexpr Op<Convolution> convolution({
    .name = "aten.convolution",
    .infer = infer_convolution,
    .kernel = "aten::convolution.out",
    .decompose = decompose_convolution,
});

Dim window_count(const Dim& size, const Dim& kernel, int64_t stride, int64_t padding, int64_t dilation,
                 bool ceil_mode) {
  require(stride >= 1 && dilation >= 1 && padding >= 0,
          "expected a positive stride and dilation, and no negative padding");
  const Dim slack = size + Dim(padding) * 2 - (kernel - 1) * dilation - 1;
  if (!ceil_mode) return floor_div(slack, stride) + 1;
  // The last window must start inside the input or its leading padding.
  return min(ceil_div(slack, stride) + 1, ceil_div(size + padding, stride));
}

Ints per_axis(const Ints& list, int64_t axes) {
  require(list.size() == 1 || std::ssize(list) == axes, "expected 1 or {} entries, got [{}]", axes, join(list));
  return list.size() == 1 ? Ints(axes, list.front()) : list;
}

void add_core_convolution(Library& library) { library.add({&convolution}); }

}  // namespace taper::ops
