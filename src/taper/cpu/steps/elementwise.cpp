// Chains of elementwise nodes that no other operator took into its epilogue.
#include <algorithm>
#include <numeric>

#include "taper/cpu/machine.h"
#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/steps.h"

namespace taper::cpu {
namespace {

/// The result takes the layout of the first input that has all its elements.
Order order_for(const Shape& shape, const View& start, std::span<const Fused> chain) {
  const auto is_whole = [&](const View& view) { return view && view.shape == shape && !view.is_broadcast(); };
  if (is_whole(start)) return start.order();
  return !chain.empty() && is_whole(chain[0].other) ? chain[0].other.order() : row_major(shape.rank());
}

/// `input` under the result's shape, with a stride of 0 or 1 along the result's innermost axis.
View aligned_with(Planner& planner, const View& result, const View& input, bool may_broadcast) {
  const View view = input.broadcast_to(result.shape);
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (result.shape[axis] == 1 || result.strides[axis] != 1) continue;
    if (view.strides[axis] != 1 && (view.strides[axis] != 0 || !may_broadcast))
      return in_order(planner, view, result.order());
  }
  return view;
}

/// A function of one byte has only 256 results. The plainest kernels work them out, so that they are the same on any
/// CPU.
View look_up(Planner& planner, const Encoded& input, std::span<const Fused> chain, const Quantize& quantize) {
  constexpr Extent all{1, 256};
  std::array<uint8_t, all.columns> table{};
  std::array<float, all.columns> values{};
  std::iota(table.begin(), table.end(), 0);
  scalar_kernels.dequantize(all, {table.data()}, input.flip(), input.flipped_zero_point(), input.dequantize()->scale,
                            {values.data()});
  for (const Fused& fused : chain)
    fused.function.apply(scalar_kernels, all, {values.data(), 0, 1}, {}, {values.data()});
  scalar_kernels.quantize(all, {values.data()}, rounding_of(quantize), {table.data()});

  const Ref source = in_order(planner, input, input.order()).start;
  const View result = planner.allocate(input.shape, input.order(), quantize.dtype);
  const Split tasks = split_work(input.shape.numel(), 1);
  planner.add_step("table", 0, [table, source, tasks, target = result.start](Frame& frame) {
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      const uint8_t* x = frame.at<uint8_t>(source);
      std::transform(x + tasks[task].begin, x + tasks[task].end, frame.at<uint8_t>(target) + tasks[task].begin,
                     [results = table.data()](uint8_t byte) { return results[byte]; });
    });
  });
  return result;
}

/// Takes each block through the whole chain. Bytes become floats a block at a time, in scratch memory.
class ChainStep {
 public:
  ChainStep(Planner& planner, const Shape& shape, const Encoded& start, std::span<const Fused> chain,
            const std::optional<Quantize>& quantize)
      : result_(planner.allocate(shape, order_for(shape, start, chain), quantize ? quantize->dtype : DType::f32)),
        quantize_(quantize),
        blocks_(place_operands(planner, start, chain)),
        tasks_(split_work(blocks_.count(), blocks_.elements_each() * (1 + std::ssize(chain)))),
        value_(planner.scratch<float>(blocks_.elements_each())),
        other_(planner.scratch<float>(blocks_.elements_each())) {}

  const View& result() const { return result_; }
  static uint64_t flops() { return 0; }

  void operator()(const Frame& frame) const {
    frame.parallel(tasks_.parts, [&](int64_t task, Scratch scratch) {
      for (int64_t block = tasks_[task].begin; block < tasks_[task].end; ++block) run(frame, scratch, block);
    });
  }

 private:
  /// One of the views that the blocks walk: the result, the start, and then one for each function.
  struct Place {
    Ref start;
    bool is_bytes = false;
    Flip flip = 0;
    int32_t zero_point = 0;
    float scale = 1;
  };

  Blocks place_operands(Planner& planner, const Encoded& start, std::span<const Fused> chain) {
    std::vector<View> views;
    const auto place = [&](const Encoded& value, bool may_broadcast) {
      views.push_back(aligned_with(planner, result_, value, may_broadcast && value.is_plain()));
      places_.push_back({views.back().start});
      if (value.is_bytes())
        places_.back() = {views.back().start, true, value.flip(), value.flipped_zero_point(),
                          value.dequantize()->scale};
    };
    place(result_, false);
    place(start, !chain.empty() && chain[0].other);
    for (const Fused& fused : chain) {
      functions_.push_back(fused.function);
      place(fused.other ? fused.other : Encoded(planner.scalar(0)), true);
    }
    merge_axes(views);
    return Blocks(views);
  }

  void run(const Frame& frame, Scratch scratch, int64_t block) const {
    Blocks::Offsets offsets;
    const Extent extent = blocks_.locate(block, offsets);
    const auto operand = [&](size_t i, Target room) -> Operand {
      const Place& place = places_[i];
      if (!place.is_bytes) return {frame.at(place.start) + offsets[i], blocks_.row_stride(i), blocks_.column_stride(i)};
      frame.kernels.dequantize(extent, {frame.at<uint8_t>(place.start) + offsets[i], blocks_.row_stride(i)}, place.flip,
                               place.zero_point, place.scale, room);
      return {room.data, room.stride, 1};
    };
    const Target floats = quantize_ ? Target{scratch[value_], extent.columns}
                                    : Target{frame.at(result_.start) + offsets[0], blocks_.row_stride(0)};
    Operand value = operand(1, floats);
    for (size_t i = 0; i < functions_.size(); ++i) {
      functions_[i].apply(frame.kernels, extent, value, operand(2 + i, {scratch[other_], extent.columns}), floats);
      value = {floats.data, floats.stride, 1};
    }
    if (!quantize_) return;
    frame.kernels.quantize(extent, {value.data, value.row_stride}, rounding_of(*quantize_),
                           {frame.at<uint8_t>(result_.start) + offsets[0], blocks_.row_stride(0)});
  }

  View result_;
  std::optional<Quantize> quantize_;
  std::vector<Place> places_;
  std::vector<Pointwise> functions_;
  Blocks blocks_;
  Split tasks_;
  Slot<float> value_;
  Slot<float> other_;
};

View lower_chain(const Fused& head, const Job& job) {
  std::vector<Fused> chain{head};
  chain.insert(chain.end(), job.tail.begin(), job.tail.end());
  return apply_chain(job.planner, job.shape, job.inputs[0], chain, job.quantize);
}

}  // namespace

void Pointwise::apply(const Kernels& kernels, Extent extent, Operand value, Operand other, Target output) const {
  if (const auto* unary = std::get_if<Unary>(&op)) {
    return kernels.unary(unary->kind, unary->a, unary->b, extent, {value.data, value.row_stride}, output);
  }
  kernels.binary(std::get<Binary>(op).kind, extent, other_first ? other : value, other_first ? value : other, output);
}

View apply_chain(Planner& planner, const Shape& shape, const Encoded& start, std::span<const Fused> chain,
                 const std::optional<Quantize>& quantize) {
  const bool one_input =
      std::none_of(chain.begin(), chain.end(), [](const Fused& fused) { return static_cast<bool>(fused.other); });
  if (start.is_bytes() && quantize && one_input) return look_up(planner, start, chain, *quantize);
  const char* kernel = !chain.empty() ? "elementwise" : quantize ? "quantize" : "dequantize";
  return add_work(planner, kernel, ChainStep(planner, shape, start, chain, quantize));
}

View lower(const Unary& op, const Job& job) { return lower_chain({{op}}, job); }

View lower(const Binary& op, const Job& job) { return lower_chain({{op}, job.inputs[1]}, job); }

}  // namespace taper::cpu
