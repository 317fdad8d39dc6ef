// Convolutions and matrix products.

#include <algorithm>
#include <cmath>

#include "taper/backends/arm/lowering/rules.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/matrix.h"

namespace taper::backends::tosa {
namespace {

Element accumulator_of(Element type) {
  return type == Element::i8 ? Element::i32 : type == Element::i16 ? Element::i48 : type;
}

/// A constant's integers, with one scale or with one for each index of an axis.
struct Stored {
  ir::Value integers;
  std::vector<double> scales = {1};
  int64_t zero_point = 0;

  static Stored of(ir::Value value, int64_t channel_axis) {
    if (const auto args = produced_by(value, ops::dequantize_per_tensor))
      return {args->input, {args->scale}, args->zero_point};
    const auto args = produced_by(value, ops::dequantize_per_channel);
    if (!args) return {value};
    const HostTensor *scales = args->scales.constant(), *zero_points = args->zero_points.constant();
    require(scales != nullptr && zero_points != nullptr && args->axis == channel_axis,
            "TOSA takes one constant scale for a weight, or one for each output channel");
    Stored stored{args->input, {}};
    for (int64_t i = 0; i < scales->numel(); ++i) {
      require(zero_points->at(i) == 0, "TOSA's channels have no zero points");
      stored.scales.push_back(scales->at(i));
    }
    return stored;
  }

  double scale(int64_t channel) const { return scales[scales.size() == 1 ? 0 : channel]; }
};

/// The parameters of a convolution or a linear layer, in floats or in integers.
class Layer {
 public:
  /// The output channels are along `channel_axis` of the weight.
  Layer(To& to, const Grid& input, ir::Value weight, int64_t channel_axis, const ir::MaybeValue& bias, int64_t channels)
      : to_(to), input_(input), sum_(accumulator_of(input.type)) {
    if (!to.is_quantized()) {
      weight_ = {to.floats(weight), {Element::f32}};
      bias_ = bias ? to.floats(*bias).id : to.list(sum_, std::vector<double>(channels));
      return;
    }
    const Stored stored = Stored::of(weight, channel_axis);
    require(stored.integers.dtype() == DType::i8, "TOSA's weights are int8, not {}", stored.integers.dtype());
    require(stored.scales.size() == 1 || std::ssize(stored.scales) == channels,
            "its groups share their scales, which TOSA cannot express");
    weight_ = {to.stored(stored.integers), {Element::i8, 1, stored.zero_point}};
    for (int64_t i = 0; i < channels; ++i) {
      scales_.push_back(input.scale * stored.scale(i));
      require(scales_.back() > 0 && std::isnormal(scales_.back()), "TOSA cannot use the scale {}", stored.scale(i));
    }
    bias_ = to.list(sum_, bias ? bias_in_steps(Stored::of(*bias, 0)) : std::vector<double>(channels));
  }

  const Placed& weight() const { return weight_; }

  /// The channels from `first` on, as many as the last size of `shape`.
  Id apply(Op op, Id x, Id weights, int64_t first, const ir::Dims& shape, const Attributes& window) const {
    const int64_t count = shape.back().value();
    const Id sums = to_.add(
        op,
        {x, weights, to_.sliced(bias_, 0, first, count), to_.zero_point_of(input_), to_.zero_point_of(weight_.grid)},
        sum_, shape, window);
    if (!to_.is_quantized()) return sums;
    return to_.rescaled({{sums}, {sum_}}, to_.result_grid(), std::span(scales_).subspan(first, count)).id;
  }

 private:
  std::vector<double> bias_in_steps(const Stored& bias) const {
    const HostTensor* data = bias.integers.constant();
    require(data, "a layer in integers needs a constant bias");
    std::vector<double> steps;
    for (int64_t i = 0; i < data->numel(); ++i) {
      steps.push_back(
          std::nearbyint((data->at(i) - static_cast<double>(bias.zero_point)) * bias.scale(i) / scales_[i]));
      require(std::abs(steps.back()) < (sum_ == Element::i32 ? 0x1p31 : 0x1p47), "its bias overflows the accumulator");
    }
    return steps;
  }

  To& to_;
  Grid input_;
  Element sum_;
  Quantized weight_;
  Id bias_;
  /// Of the sums, for each output channel.
  std::vector<double> scales_;
};

/// A sequence becomes an image of one row.
template <class List>
List with_row(List list, int64_t place, int64_t value) {
  list.insert(list.begin() + place, value);
  return list;
}

/// The weight is [out, spatial..., in], where only one of `out` and `in` covers every group.
Id grouped(To& to, const Layer& layer, Op op, Id image, Id weight, int64_t groups, const ir::Dims& shape,
           const Attributes& window) {
  const int64_t last = std::ssize(shape) - 1;
  const int64_t inputs = to.shape(image).back().value() / groups, outputs = shape.back().value() / groups;
  std::vector<Id> parts;
  for (int64_t group = 0; group < groups; ++group) {
    const Id own = op == Op::transpose_conv2d ? to.sliced(weight, last, group * inputs, inputs)
                                              : to.sliced(weight, 0, group * outputs, outputs);
    parts.push_back(layer.apply(op, to.sliced(image, last, group * inputs, inputs), own, group * outputs,
                                ops::with_size(shape, last, outputs), window));
  }
  return to.concatenated(parts, last);
}

/// Its windows lie side by side, further apart than an NPU strides.
bool cuts_into_patches(const ir::Dims& image, const ir::Dims& filter, const Attributes& window) {
  constexpr int64_t longest_stride = 3;
  return is_static(image) && filter[1] == window.stride[0] && filter[2] == window.stride[1] &&
         std::ranges::max(window.stride) > longest_stride && window.dilation == Ints{1, 1} &&
         std::ranges::max(window.pad) == 0;
}

/// Needs no stride: each row of patches is an image of its own, in which a row of a patch is one element's channels.
Id over_patches(To& to, const Layer& layer, Id image, Id filters, const ir::Dims& shape) {
  const ir::Dims filter = to.shape(filters);
  const ir::Dim rows = shape[0] * shape[1], depth = filter[2] * filter[3];
  return layer.apply(Op::conv2d, to.reshaped(image, {rows, filter[1], shape[2], depth}),
                     to.reshaped(filters, {filter[0], filter[1], 1, depth}), 0, {rows, 1, shape[2], shape[3]},
                     {.stride = {1, 1}, .dilation = {1, 1}, .pad = {0, 0, 0, 0}});
}

Placed convolution(To& to, const ops::Convolution& args) {
  const auto& [input, weight, bias, stride, padding, dilation, transposed, output_padding, groups] = args;
  require(is_static(weight.shape()) && input.dim(1).is_static(), "TOSA's weights have static sizes");
  const Quantized x = to.numbers(input);
  const Layer layer(to, x.grid, weight, transposed ? 1 : 0, bias, to.result_shape()[1].value());

  const bool is_sequence = input.rank() == 3;
  const auto lifted = [&](auto list, int64_t place, int64_t value) {
    return is_sequence ? with_row(list, place, value) : list;
  };
  const Order order = channels_last(input.rank());
  Id image = to.reshaped(to.arranged(x, order).id, lifted(permuted(input.shape(), order), 1, 1));
  const Order weight_order = transposed ? ending_with(row_major(input.rank()), {0}) : order;
  const ir::Dims filter = lifted(permuted(weight.shape(), weight_order), 1, 1);
  const Id filters = to.reshaped(to.arranged(layer.weight(), weight_order).id, filter);
  const ir::Dims shape = lifted(permuted(to.result_shape(), order), 1, 1);
  const Ints before = lifted(padding, 0, 0), added = lifted(output_padding, 0, 0);

  Attributes window{.stride = lifted(stride, 0, 1), .dilation = lifted(dilation, 0, 1)};
  Ints extents;
  for (size_t i = 0; i < before.size(); ++i) {
    extents.push_back((filter[i + 1].value() - 1) * window.dilation[i] + 1);
    window.pad.insert(window.pad.end(), {transposed ? -before[i] : before[i], added[i] - before[i]});
    require(!transposed || (before.size() == 2 && window.dilation[i] == 1 && before[i] < extents[i]),
            "TOSA's transposed convolution has up to two axes, no dilation, and less padding than its kernel");
  }
  if (!transposed)
    image = fitted_to_windows(to, image, extents, {shape.begin() + 1, shape.end() - 1}, x.grid.nearest(0), window);

  const Op op = transposed ? Op::transpose_conv2d : before.size() == 3 ? Op::conv3d : Op::conv2d;
  Id result = 0;
  if (op == Op::conv2d && groups > 1 && filter.back() == 1) {
    const ir::Dims per_channel{filter[1], filter[2], groups, filter[0].value() / groups};
    result = layer.apply(Op::depthwise_conv2d, image, to.reshaped(to.transposed(filters, {1, 2, 0, 3}), per_channel), 0,
                         shape, window);
  } else if (op == Op::conv2d && groups == 1 && cuts_into_patches(to.shape(image), filter, window)) {
    result = over_patches(to, layer, image, filters, shape);
  } else {
    result = grouped(to, layer, op, image, filters, groups, shape, window);
  }
  return {to.reshaped(result, permuted(to.result_shape(), order)), order};
}

/// A convolution with a kernel of one element.
Placed linear(To& to, const ops::Linear& args) {
  const auto& [input, weight, bias] = args;
  require(is_static(weight.shape()), "TOSA's weights have static sizes");
  const Quantized x = to.numbers(input);
  const Layer layer(to, x.grid, weight, 0, bias, weight.dim(0).value());
  const Order order = ending_with(x.order, {x.rank() - 1});
  const Id rows = to.arranged(x, order).id;
  const ir::Dims image = x.rank() == 4 && (to.shape(rows)[0] == 1 || !is_static(input.shape()))
                             ? to.shape(rows)
                             : ir::Dims{1, product(ops::sub_shape(input.shape(), 0, x.rank() - 1)), 1, weight.dim(1)};
  const Id filters = to.reshaped(to.arranged(layer.weight(), {0, 1}).id, {weight.dim(0), 1, 1, weight.dim(1)});
  const Id result =
      layer.apply(Op::conv2d, to.reshaped(rows, image), filters, 0, ops::with_size(image, 3, weight.dim(0)),
                  {.stride = {1, 1}, .dilation = {1, 1}, .pad = {0, 0, 0, 0}});
  return {to.reshaped(result, permuted(to.result_shape(), order)), order};
}

/// The operand as one stack of matrices, repeated to fill `batch`.
Id stacked(To& to, const Placed& x, const ir::Dims& batch) {
  const ir::Dims given = to.shape_of(x), matrix = ops::sub_shape(given, x.rank() - 2, x.rank());
  const ir::Dims from = ops::joined(ir::Dims(batch.size() + 2 - given.size(), 1), given);
  const ir::Dims full = ops::joined(batch, matrix);
  Id id = to.arranged(x, row_major(x.rank())).id;
  ir::Dims times;
  for (size_t i = 0; i < full.size(); ++i) times.push_back(from[i] == 1 ? full[i] : 1);
  if (product(times) != 1) id = to.add(Op::tile, {to.reshaped(id, from), to.sizes(times)}, to.type(id), full);
  return to.reshaped(id, ops::joined({product(batch)}, matrix));
}

Placed matmul(To& to, const ops::MatMul& args) {
  const Quantized a = to.numbers(args.a), b = to.numbers(args.b);
  require(a.grid.type == b.grid.type, "TOSA multiplies matrices of one type");
  const ir::Dims& shape = to.result_shape();
  const int64_t rank = std::ssize(shape);
  const ir::Dims batch = ops::sub_shape(shape, 0, rank - 2);
  const Element sum = accumulator_of(a.grid.type);
  Id result = to.add(Op::matmul,
                     {stacked(to, a, batch), stacked(to, b, batch), to.zero_point_of(a.grid), to.zero_point_of(b.grid)},
                     sum, {product(batch), shape[rank - 2], shape[rank - 1]});
  result = to.as_result({{result}, {sum, a.grid.scale * b.grid.scale}}).id;
  return {to.reshaped(result, shape), row_major(rank)};
}

}  // namespace

Rules layer_rules() {
  return {rule(ops::convolution, convolution), rule(ops::linear, linear), rule(ops::matmul, matmul),
          rule(ops::bmm, matmul)};
}

}  // namespace taper::backends::tosa
