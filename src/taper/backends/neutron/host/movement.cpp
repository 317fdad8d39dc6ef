// Operators that only move integers.

#include "taper/backends/neutron/host/call.h"

namespace taper::backends::neutron {
namespace {

/// Makes any offset negative that it is part of.
constexpr int64_t outside = INT64_MIN / (int64_t{2} * max_rank);

/// Fills a result of that shape from the first operand. `source` gives the index that the operand has on an axis
/// where the result has `index`, and the result is `fill` where there is no such index.
Step gather(const Call& call, const Sizes& shape, const std::function<int64_t(int axis, int64_t index)>& source,
            int8_t fill = 0) {
  const Operand x = call.operand_like_result(0);
  const Target target = call.target(shape);
  const Shape strides = Shape(x.shape).contiguous_strides();
  Offsets offsets(shape.size());
  for (int axis = 0; axis < x.rank(); ++axis) {
    for (int64_t i = 0; i < shape[axis]; ++i) {
      const int64_t index = source(axis, i);
      offsets[axis].push_back(index >= 0 && index < x.shape[axis] ? index * strides[axis] : outside);
    }
  }
  return [=] {
    int8_t* out = target.data;
    for_each_offset(offsets, [&](int64_t offset) { *out++ = offset < 0 ? fill : x.data[offset]; });
  };
}

Step reshape(const Call& call) {
  const Operand x = call.operand_like_result(0);
  require(product(x.shape) == product(call.result_shape()), "it changes the number of elements");
  return [=, target = call.target(call.result_shape())] { std::copy_n(x.data, product(x.shape), target.data); };
}

Step transpose(const Call& call) {
  const Operand x = call.operand_like_result(0);
  const Shape strides = Shape(x.shape).contiguous_strides();
  const Sizes axes = call.integers(1, x.rank());
  StridedView view{DType::i8, {}, {}, x.data};
  for (const int64_t axis : axes) {
    require(axis >= 0 && axis < x.rank() && std::count(axes.begin(), axes.end(), axis) == 1,
            "its axes are not a permutation");
    view.shape.push_back(x.shape[axis]);
    view.strides.push_back(strides[static_cast<int>(axis)]);
  }
  return [=, target = call.target({view.shape.begin(), view.shape.end()})] { copy_dense(view, target.data); };
}

Step slice(const Call& call) {
  const Operand x = call.operand(0);
  const Sizes starts = call.integers(1, x.rank()), sizes = call.integers(2, x.rank());
  for (int axis = 0; axis < x.rank(); ++axis)
    require(starts[axis] >= 0 && starts[axis] + sizes[axis] <= x.shape[axis], "it reaches outside its operand");
  return gather(call, sizes, [&](int axis, int64_t index) { return starts[axis] + index; });
}

Step pad(const Call& call) {
  const Operand x = call.operand(0);
  const Sizes widths = call.integers(1, 2 * x.rank());
  Sizes shape = x.shape;
  for (size_t i = 0; i < widths.size(); ++i) shape[i / 2] += widths[i];
  const auto source = [&](size_t axis, int64_t index) {
    const int64_t shifted = index - widths[2 * axis], last = x.shape[axis] - 1;
    return call.op() == Op::MIRROR_PAD ? last - std::abs(last - std::abs(shifted)) : shifted;
  };
  return gather(call, shape, source,
                call.op() == Op::PADV2 ? *call.operand_like_result(2).data : static_cast<int8_t>(x.zero_point));
}

Step resize_nearest(const Call& call) {
  const Operand x = call.operand(0, 4);
  const Sizes size = call.integers(1, 2), shape{x.shape[0], size[0], size[1], x.shape[3]};
  return gather(call, shape, [&](int axis, int64_t index) { return index * x.shape[axis] / shape[axis]; });
}

Step concatenation(const Call& call) {
  const int32_t axis = call.attributes().axis;
  Sizes shape = call.result_shape();
  require(axis >= 0 && axis < std::ssize(shape), "its result has no axis {}", axis);
  std::vector<Operand> parts;
  int64_t total = 0;
  for (size_t i = 0; i < call.input_count(); ++i) {
    const Operand& part = parts.emplace_back(call.operand_like_result(i));
    if (part.shape.size() == shape.size()) total += shape[axis] = part.shape[axis];
    require(part.shape == shape, "operand {} does not fit its result", i);
  }
  shape[axis] = total;
  const Target target = call.target(shape);
  const int64_t rounds = Shape(shape).product(0, axis);
  return [=] {
    int8_t* out = target.data;
    for (int64_t round = 0; round < rounds; ++round) {
      for (const Operand& part : parts) {
        const int64_t run = product(part.shape) / rounds;
        out = std::copy_n(part.data + round * run, run, out);
      }
    }
  };
}

}  // namespace

Step movement_step(const Call& call) {
  switch (call.op()) {
    case Op::RESHAPE: return reshape(call);
    case Op::TRANSPOSE: return transpose(call);
    case Op::SLICE: return slice(call);
    case Op::PAD:
    case Op::PADV2:
    case Op::MIRROR_PAD: return pad(call);
    case Op::RESIZE_NEAREST_NEIGHBOR: return resize_nearest(call);
    case Op::CONCATENATION: return concatenation(call);
    default: return {};
  }
}

}  // namespace taper::backends::neutron
