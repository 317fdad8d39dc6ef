// Convolution, pooling and resizing, which XNNPACK does on channels-last images.
#include <algorithm>

#include "taper/backends/xnnpack/compile/translation.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/pooling.h"
#include "taper/ops/core/resize.h"
#include "taper/partition/nearest.h"

namespace taper::backends::xnnpack {
namespace {

using To = Translation;
using partition::channels_last;

/// A list for one spatial axis describes an image of one row.
Pair pair_of(const ir::Ints& list, uint32_t for_one_row) {
  return {list.size() == 1 ? for_one_row : bound_of(list.front()), bound_of(list.back())};
}

ir::Dims as_image(ir::Dims shape) {
  if (shape.size() == 3) shape.insert(shape.begin() + 2, 1);
  return shape;
}

Window window_of(const ir::Ints& size, const ir::Ints& stride, const ir::Ints& padding, const ir::Ints& dilation) {
  return {pair_of(size, 1), pair_of(stride, 1), pair_of(dilation, 1), pair_of(padding, 0), pair_of(padding, 0)};
}

/// [C, O / groups, H, W] as [O, H, W, C / groups].
Id transposed_filter(To& to, Id weight, int64_t groups) {
  if (groups == 1) return to.transposed(weight, {1, 2, 3, 0});
  const ir::Dims s = to.shape(weight);
  const ir::Dim inputs = floor_div(s[0], groups);
  const Id grouped = to.transposed(to.reshaped(weight, {groups, inputs, s[1], s[2], s[3]}), {0, 2, 3, 4, 1});
  return to.reshaped(grouped, {s[1] * groups, s[2], s[3], inputs});
}

Placed convolution(To& to, const ops::Convolution& args) {
  const auto& [input, weight, bias, stride, padding, dilation, transposed, output_padding, groups] = args;
  require(input.rank() <= 4, "XNNPACK convolves over 1 or 2 axes, not {}", input.rank() - 2);
  require(is_weight(weight) && (!bias || is_weight(*bias)), "XNNPACK convolves only with constant weights");
  const ir::Dims kernel = as_image(weight.shape()), result = as_image(to.result_shape());
  Node node{.window = window_of({kernel[2].value(), kernel[3].value()}, stride, padding, dilation)};
  Window& window = node.window;
  window.extra = pair_of(output_padding, 0);
  window.groups = groups;
  window.group_inputs = bound_of(transposed ? floor_div(kernel[0], groups) : kernel[1]);
  window.group_outputs = bound_of(floor_div(result[1], groups));

  const Id image = to.arranged(to.viewed(to.floats(input), as_image(input.shape())), channels_last()).id;
  Id filter = to.reshaped(to.floats(weight).id, kernel);
  if (transposed) {
    require(window.extra[0] < window.stride[0] && window.extra[1] < window.stride[1],
            "XNNPACK needs an output padding below the stride");
    node.op = Op::transposed_convolution;
    filter = transposed_filter(to, filter, groups);
  } else if (groups > 1 && window.group_inputs == 1) {
    node.op = Op::depthwise_convolution;
    filter = to.transposed(filter, {1, 2, 3, 0});
  } else {
    node.op = Op::convolution;
    filter = to.transposed(filter, channels_last());
  }
  node.inputs = {image, filter, bias ? to.floats(*bias).id : no_id};
  return to.viewed(to.compute(node, result, channels_last()), to.result_shape());
}

/// How far the last window reaches past the padding, as it may in ceil mode.
Pair overhang(const To& to, ir::Value input, const Window& window, bool ceil_mode) {
  Pair result{};
  for (int i = 0; ceil_mode && i < 2; ++i) {
    require(input.dim(2 + i).is_static(), "XNNPACK pools in ceil mode only over static sizes");
    const int64_t reach = (to.result_shape()[2 + i].value() - 1) * window.stride[i] +
                          int64_t{window.size[i] - 1} * window.dilation[i] + 1;
    result[i] = std::max<int64_t>(0, reach - input.dim(2 + i).value() - 2 * int64_t{window.pad_before[i]});
  }
  return result;
}

Pair operator+(const Pair& a, const Pair& b) { return {a[0] + b[0], a[1] + b[1]}; }

Placed max_pool(To& to, const ops::MaxPool& args) {
  const auto& [input, kernel, stride, padding, dilation, ceil_mode] = args;
  Window window = window_of(kernel, stride, padding, dilation);
  for (int i = 0; i < 2; ++i) {
    require(dilation[i] == 1 || always_at_least(input.dim(2 + i), dilation[i]),
            "XNNPACK needs every window to hold a pixel");
  }
  window.pad_after = window.pad_after + overhang(to, input, window, ceil_mode);
  return to.compute({.op = Op::max_pooling, .inputs = {to.in_order(input, channels_last())}, .window = window},
                    to.result_shape(), channels_last());
}

Id padded_with_zeros(To& to, Id image, const Pair& before, const Pair& after) {
  if (before + after == Pair{}) return image;
  ir::Dims shape = to.shape(image);
  for (int i = 0; i < 2; ++i) shape[1 + i] = shape[1 + i] + before[i] + after[i];
  return to.add({Op::pad, {image}, {0, before[0], before[1], 0}, {0, after[0], after[1], 0}}, shape);
}

/// XNNPACK never counts padding, so padding that counts is made of real zeros.
Placed avg_pool(To& to, const ops::AvgPool& args) {
  const auto& [input, kernel, stride, padding, ceil_mode, count_include_pad, divisor] = args;
  Window window = window_of(kernel, stride, padding, {1, 1});
  const Pair beyond = overhang(to, input, window, ceil_mode);
  Id image = to.in_order(input, channels_last());
  if (divisor) window.pad_after = window.pad_after + beyond;
  if (divisor || count_include_pad)
    image = padded_with_zeros(to, image, std::exchange(window.pad_before, {}), std::exchange(window.pad_after, {}));
  if (!divisor) window.pad_after = window.pad_after + beyond;
  const Placed mean =
      to.compute({.op = Op::average_pooling, .inputs = {image}, .window = window}, to.result_shape(), channels_last());
  if (!divisor) return mean;
  return to.combine(Op::multiply, mean,
                    to.number(static_cast<double>(kernel[0] * kernel[1]) / static_cast<double>(*divisor)));
}

Placed bilinear(To& to, const ops::Resize& args) {
  const auto& [input, size, align_corners, scales] = args;
  require(ir::is_static(size), "XNNPACK resizes only to a static size, not to {}", size);
  require(!scales || align_corners, "XNNPACK maps coordinates by the ratio of the sizes, and this scale is not that");
  return to.compute({.op = Op::resize_bilinear,
                     .inputs = {to.in_order(input, channels_last())},
                     .list = {bound_of(size[0]), bound_of(size[1])},
                     .flags = align_corners ? flag_align_corners : 0},
                    to.result_shape(), channels_last());
}

/// Repeats each pixel by a product with ones.
Placed nearest(To& to, const ops::Resize& args) {
  const auto& [input, size, align_corners, scales] = args;
  const ir::Dims& shape = input.shape();
  ir::Dims repeats(6, 1);
  for (int i = 0; i < 2; ++i) {
    const bool is_whole = ir::is_static(ir::Dims{size[i], shape[2 + i]}) && mod(size[i], shape[2 + i]) == 0;
    require(is_whole && !scales && !align_corners,
            "XNNPACK enlarges to the nearest pixel only by a static, whole factor");
    require(partition::only_repeats(shape[2 + i].value(), size[i].value()),
            "from {} to {}, PyTorch's float32 arithmetic repeats some pixels more often than others", shape[2 + i],
            size[i]);
    repeats[3 + 2 * i] = floor_div(size[i], shape[2 + i]);
  }
  const Placed pixels = to.viewed(to.floats(input), {shape[0], shape[1], shape[2], 1, shape[3], 1});
  return to.viewed(to.combine(Op::multiply, pixels, {to.filled(repeats, 1), row_major(6)}), to.result_shape());
}

}  // namespace

std::vector<Rule> image_rules() {
  return {rule(ops::convolution, convolution), rule(ops::max_pool2d, max_pool), rule(ops::avg_pool2d, avg_pool),
          rule(ops::upsample_bilinear2d, bilinear), rule(ops::upsample_nearest2d, nearest)};
}

}  // namespace taper::backends::xnnpack
