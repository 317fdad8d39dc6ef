#include "taper/backends/arm/compile/npu_limits.h"

#include <algorithm>

#include "taper/support/error.h"

namespace taper::backends::arm {
namespace {

using tosa::Element;
using tosa::Op;

bool resizes_by_a_power_of_two(const tosa::Graph& graph, const tosa::Operator& resize) {
  const auto number = [&](size_t operand, int64_t i) {
    return graph.tensors[resize.inputs[operand]].data->at<int64_t>(i);
  };
  const int64_t factor = number(1, 0) / 2;
  const auto is_whole = [&](int64_t axis) {
    return number(1, 2 * axis) == 2 * factor && number(1, 2 * axis + 1) == 2 && number(2, axis) == 1 - factor;
  };
  return (factor == 2 || factor == 4 || factor == 8) && is_whole(0) && is_whole(1);
}

/// What the NPU lacks for the operator, or nothing.
std::string_view lack_for(const tosa::Graph& graph, const tosa::Operator& each) {
  const tosa::Attributes& given = each.attributes;
  if (graph.tensors[each.output].type == Element::boolean) return "bools";
  switch (each.op) {
    case Op::resize:
      if (given.mode == tosa::ResizeMode::bilinear) return "bilinear resize";
      return resizes_by_a_power_of_two(graph, each) ? "" : "resize but by 2, 4 or 8 on both axes";
    case Op::matmul: return graph.tensors[each.inputs[0]].type == Element::i8 ? "" : "product of two int16 matrices";
    case Op::conv3d: return graph.tensors[each.inputs[1]].shape[1] == 1 ? "" : "kernel with a depth";
    case Op::transpose_conv2d: return std::ranges::max(given.stride) <= 2 ? "" : "transposed stride over 2";
    case Op::avg_pool2d:
      return std::ranges::max(given.pad) == 0 || std::ranges::max(given.kernel) <= 8 ? ""
                                                                                     : "padded average over 8 by 8";
    default: return "";
  }
}

}  // namespace

void require_u55_runs(const tosa::Graph& graph) {
  for (const tosa::Operator& each : graph.operators) {
    const std::string_view lack = lack_for(graph, each);
    require(lack.empty(), "the Ethos-U55 and U65 have no {}", lack);
  }
}

}  // namespace taper::backends::arm
