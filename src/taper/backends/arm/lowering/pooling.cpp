// Pools and reductions.

#include "taper/ops/core/pooling.h"

#include <cmath>

#include "taper/backends/arm/lowering/rules.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/ops/core/reduction.h"

namespace taper::backends::tosa {
namespace {

Quantized image_of(To& to, ir::Value input) {
  const Quantized x = to.numbers(input);
  return {to.arranged(x, channels_last(4)), x.grid};
}

Placed pool(To& to, Op op, Quantized x, const Ints& kernel, const Ints& stride, const Ints& padding, bool ceil_mode) {
  // A pool rounds to the grid of its input, which may be coarser than the result's.
  if (op == Op::avg_pool2d && x.grid.type == Element::i8 && x.grid.scale > to.result_grid().scale) {
    const Grid finer{Element::i16, x.grid.scale / 128};
    x = {to.rescaled(x, finer), finer};
  }
  Attributes window{.kernel = kernel, .stride = stride, .pad = {padding[0], 0, padding[1], 0}};
  std::optional<double> filler;
  if (!ceil_mode && (op == Op::max_pool2d || padding == Ints{0, 0}))
    filler = to.is_quantized() ? x.grid.min() : -HUGE_VAL;
  std::vector<Id> inputs{fitted_to_windows(to, x.id, kernel, ops::sub_shape(to.result_shape(), 2, 4), filler, window)};
  if (op == Op::avg_pool2d) inputs.insert(inputs.end(), 2, to.zero_point_of(x.grid));
  x.id = to.add(op, inputs, x.grid.type, permuted(to.result_shape(), x.order), window);
  return to.as_result(x);
}

Placed max_pool(To& to, const ops::MaxPool& args) {
  const auto& [input, kernel, stride, padding, dilation, ceil_mode] = args;
  require(dilation == Ints{1, 1}, "TOSA's pools have no dilation");
  return pool(to, Op::max_pool2d, image_of(to, input), kernel, stride, padding, ceil_mode);
}

/// TOSA never counts its own padding, so padding that counts is added first.
Placed average_pool(To& to, const ops::AvgPool& args) {
  const auto& [input, kernel, stride, padding, ceil_mode, count_include_pad, divisor] = args;
  require(!divisor, "TOSA's average pool takes no divisor");
  Quantized x = image_of(to, input);
  if (!count_include_pad) return pool(to, Op::avg_pool2d, x, kernel, stride, padding, ceil_mode);
  x.id = to.padded(x.id, {0, 0, padding[0], padding[0], padding[1], padding[1], 0, 0}, x.grid.nearest(0));
  return pool(to, Op::avg_pool2d, x, kernel, stride, {0, 0}, ceil_mode);
}

ir::Dim count_of(const ops::Reduce& args) { return product(permuted(args.input.shape(), args.axes)); }

/// A count that is dynamic, as a tensor: the sum of a one for each element.
Placed counted_elements(To& to, const Placed& x, const Ints& axes) {
  const Placed ones = to.clamped(x, 1, 1);
  return to.reduced(Op::reduce_sum, to.is_quantized() ? to.widened({ones, {to.type(x.id)}}, 1) : ones, axes);
}

Quantized integer_sum(To& to, const ops::Reduce& args) {
  const auto& [input, axes] = args;
  const Quantized x = to.integers(input);
  const auto most = static_cast<int64_t>(INT32_MAX / (x.grid.type == Element::i8 ? UINT8_MAX : -x.grid.min()));
  require(always_at_least(most, count_of(args)), "a sum in integers takes up to {} elements, not {}", most,
          count_of(args));
  // An NPU sums an image of up to this size in one pass, as a convolution with ones.
  constexpr int64_t largest = 64;
  const auto fits = [](const ir::Dim& size) { return size.is_static() && size.value() <= largest; };
  if (input.rank() != 4 || axes != Ints{2, 3} || !input.dim(1).is_static() || !fits(input.dim(2)) ||
      !fits(input.dim(3)))
    return {to.reduced(Op::reduce_sum, to.widened(x, x.grid.scale), axes), {.scale = x.grid.scale}};

  const Order order = channels_last(4);
  const ir::Dims filter{input.dim(2), input.dim(3), input.dim(1), 1};
  const Grid sums{x.grid.type == Element::i8 ? Element::i32 : Element::i48, x.grid.scale};
  const Id ones = to.reshaped(to.list(Element::i8, std::vector<double>(product(filter).value(), 1)), filter);
  const Id result = to.add(
      Op::depthwise_conv2d,
      {to.arranged(x, order).id, ones, to.list(sums.type, std::vector<double>(input.dim(1).value())),
       to.zero_point_of(x.grid), to.number(Element::i8, 0)},
      sums.type, permuted(to.result_shape(), order), {.stride = {1, 1}, .dilation = {1, 1}, .pad = {0, 0, 0, 0}});
  return {{result, order}, sums};
}

Placed sum(To& to, const ops::Reduce& args) {
  if (to.is_quantized()) return to.as_result(integer_sum(to, args));
  return to.reduced(Op::reduce_sum, to.floats(args.input), args.axes);
}

/// Long division, to seven bits after the point.
Quantized divided(To& to, const Quantized& total, const Placed& count) {
  const Placed unit = to.scalar(Element::i32, 128);
  const Placed whole = to.combine(Op::intdiv, {total, count});
  const Placed rest = to.combine(Op::sub, {total, to.multiplied(whole, count)});
  const Placed fraction = to.combine(Op::intdiv, {to.multiplied(rest, unit), count});
  return {to.combine(Op::add, {to.multiplied(whole, unit), fraction}), {.scale = total.grid.scale / 128}};
}

Placed mean(To& to, const ops::Reduce& args) {
  const auto& [input, axes] = args;
  const ir::Dim count = count_of(args);
  if (!to.is_quantized()) {
    const Placed total = sum(to, args);
    return to.multiplied(total, count.is_static()
                                    ? to.scalar(Element::f32, 1 / static_cast<double>(count.value()))
                                    : to.map(Op::reciprocal, counted_elements(to, to.floats(input), axes)));
  }
  Quantized result = integer_sum(to, args);
  if (count.is_static()) {
    result.grid.scale /= static_cast<double>(count.value());
  } else {
    result = divided(to, result, counted_elements(to, to.integers(input), axes));
  }
  return to.as_result(result);
}

Placed adaptive_pool(To& to, const ops::AdaptivePool& args) {
  const auto& [input, size] = args;
  if (size == ir::Dims{1, 1}) return mean(to, {input, {2, 3}});
  Ints kernel;
  for (int64_t i = 0; i < 2; ++i) {
    require(input.dim(i + 2).is_static() && size[i].is_static() && size[i] != 0 && mod(input.dim(i + 2), size[i]) == 0,
            "TOSA's windows have one static size, and {} does not divide into {}", input.dim(i + 2), size[i]);
    kernel.push_back(input.dim(i + 2).value() / size[i].value());
  }
  return pool(to, Op::avg_pool2d, image_of(to, input), kernel, kernel, {0, 0}, false);
}

template <Op op>
Placed extreme(To& to, const ops::Reduce& args) {
  const auto& [input, axes] = args;
  const Quantized x = to.numbers(input);
  return to.as_result({to.reduced(op, x, axes), x.grid});
}

}  // namespace

Id fitted_to_windows(To& to, Id image, const Ints& extents, const ir::Dims& counts, std::optional<double> filler,
                     Attributes& window) {
  for (int64_t i = 0; i < std::ssize(extents); ++i) {
    const ir::Dim size = to.shape(image)[i + 1];
    const int64_t before = window.pad[2 * i], stride = window.stride[i];
    const ir::Dim reach = (counts[i] - 1) * stride + extents[i] - before;
    const ir::Dim after = reach - size;
    window.pad[2 * i + 1] = after.is_static() ? std::max<int64_t>(after.value(), 0) : 0;
    if (after.is_static()) {
      if (after.value() < 0) image = to.sliced(image, i + 1, 0, reach);
      continue;
    }
    require(filler && to.profile().shape_operators,
            "TOSA's windows end exactly at the padding, so with a stride of {} the size {} must leave one remainder; "
            "export it as a multiple, such as {} * Dim(...){}",
            stride, size, stride, filler ? ", or use --tosa-version 1.1" : "");
    const ir::Dims amounts = ops::with_size(ir::Dims(2 * (extents.size() + 2), 0), 2 * i + 3, before);
    image = to.trimmed(to.padded(image, amounts, *filler), i + 1, before - extents[i], stride, reach);
  }
  return image;
}

Rules pooling_rules() {
  return {rule(ops::max_pool2d, max_pool),
          rule(ops::avg_pool2d, average_pool),
          rule(ops::adaptive_avg_pool2d, adaptive_pool),
          rule(ops::sum, sum),
          rule(ops::mean, mean),
          rule(ops::amax, extreme<Op::reduce_max>),
          rule(ops::amin, extreme<Op::reduce_min>)};
}

}  // namespace taper::backends::tosa
