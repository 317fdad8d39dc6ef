#include "taper/cpu/steps/encoded.h"

#include <algorithm>
#include <cmath>

#include "taper/base/element.h"
#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/steps.h"

namespace taper::cpu {
namespace {

/// Adds a step that calls `convert(source, target, range)` over the elements of two dense views.
template <class Convert>
void convert_elements(Planner& planner, std::string_view kernel, const View& source, const View& target,
                      Convert convert) {
  const Split tasks = split_work(source.shape.numel(), 1);
  planner.add_step(kernel, 0, [tasks, convert, from = source.start, to = target.start](Frame& frame) {
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      convert(frame.at<const void>(from), frame.at<void>(to), tasks[task]);
    });
  });
}

View unpacked(Planner& planner, const View& packed, Dequantize::Packing packing) {
  Shape shape = packed.shape;
  shape[shape.rank() - 1] *= 2;
  const View result = planner.allocate(shape, row_major(shape.rank()), DType::i8);
  convert_elements(planner, "unpack int4", dense(planner, packed), result,
                   [packing](const void* x, void* y, Range range) {
                     for (int64_t i = range.begin; i < range.end; ++i) {
                       std::copy_n(unpack_int4(static_cast<const uint8_t*>(x)[i], packing).begin(), 2,
                                   static_cast<int8_t*>(y) + 2 * i);
                     }
                   });
  return result;
}

View dequantized_wide(Planner& planner, const View& integers, const Dequantize& op) {
  const View result = planner.allocate(integers.shape, integers.order());
  const auto convert = [op, dtype = integers.dtype](const void* x, void* y, Range range) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      static_cast<float*>(y)[i] = static_cast<float>(load_element<int64_t>(x, dtype, i) - op.zero_point) * op.scale;
    }
  };
  convert_elements(planner, "dequantize", in_order(planner, integers, integers.order()), result, convert);
  return result;
}

View dequantized(Planner& planner, const Encoded& value) {
  Dequantize op = *value.dequantize();
  const View integers = op.packing == Dequantize::Packing::none ? View(value) : unpacked(planner, value, op.packing);
  if (integers.shape.numel() == 0) return planner.allocate(integers.shape);
  op.packing = Dequantize::Packing::none;
  const float scale = value.zero_points ? std::exchange(op.scale, 1) : 1;
  Encoded start(integers);
  start.pending = op;
  if (!start.is_bytes()) start = dequantized_wide(planner, integers, op);
  if (!value.scales)
    return start.is_plain() ? View(start) : apply_chain(planner, integers.shape, start, {}, std::nullopt);

  // With each axis split into blocks and the elements of a block, the scales broadcast.
  Shape split;
  Shape blocks;
  for (int axis = 0; axis < integers.rank(); ++axis) {
    // Channel weights may have been reshaped since they got their scales.
    const int64_t count = axis < value.scales.rank() ? value.scales.shape[axis] : 1;
    for (int64_t size : {count, integers.shape[axis] / count}) split.push_back(size);
    for (int64_t size : {count, int64_t{1}}) blocks.push_back(size);
  }
  std::vector<Fused> chain;
  if (value.zero_points) chain.push_back({{Binary{BinaryKind::sub}}, *value.zero_points.reshaped(blocks)});
  chain.push_back({{Binary{BinaryKind::mul}}, *value.scales.reshaped(blocks)});
  if (scale != 1) chain.push_back({{Binary{BinaryKind::mul}}, planner.scalar(scale)});
  return reshaped(planner, apply_chain(planner, split, start.over(*start.reshaped(split)), chain, std::nullopt),
                  integers.shape);
}

View round_trip(Planner& planner, const Encoded& value) {
  const View result = planner.allocate(value.shape);
  if (value.shape.numel() == 0) return result;
  const DynamicRows rows = quantize_rows(planner, value);
  const int64_t columns = rows.bytes.shape[1];
  const Split tasks = split_work(rows.bytes.shape[0], columns);
  planner.add_step("dequantize", 0, [=](Frame& frame) {
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      for (int64_t row = tasks[task].begin; row < tasks[task].end; ++row) {
        const RowRange range = frame.at<RowRange>(rows.ranges)[row];
        frame.kernels.dequantize({1, columns}, {frame.at<uint8_t>(rows.bytes.start) + row * columns}, 0x80,
                                 range.zero_point + 0x80, range.scale, {frame.at(result.start) + row * columns});
      }
    });
  });
  return result;
}

/// NaN among the values makes the scale NaN, and so every result.
RowRange choose_range(float low, float high, float min_scale) {
  low = std::min(low, 0.0F);
  const float scale = std::max((std::max(high, 0.0F) - low) / 255, min_scale);
  return {scale, static_cast<int32_t>(std::fmin(-128 - std::nearbyint(low / scale), 127.0F))};
}

}  // namespace

Encoded Encoded::over(const View& view) const {
  Encoded result = *this;
  static_cast<View&>(result) = view;
  return result;
}

bool Encoded::is_bytes() const {
  return dequantize() != nullptr && dequantize()->packing == Dequantize::Packing::none && size_of(dtype) == 1 &&
         !scales;
}

bool Encoded::is_channel_weights() const {
  return dequantize() != nullptr && dtype == DType::i8 && dequantize()->zero_point == 0 && !zero_points && rank() > 0 &&
         (!scales || (scales.shape[0] == shape[0] && scales.shape.numel() == shape[0]));
}

bool Encoded::is_int4_weights() const {
  return dequantize() != nullptr && dequantize()->packing != Dequantize::Packing::none &&
         dequantize()->zero_point == 0 && !zero_points && rank() == 2 && scales && scales.shape[0] == shape[0] &&
         shape.numel() > 0 && 2 * shape[1] / scales.shape[1] % int4_chunk == 0;
}

Rounding rounding_of(const Quantize& op) {
  return {1 / op.scale, static_cast<float>(op.min - op.zero_point), static_cast<float>(op.max - op.zero_point),
          static_cast<int32_t>(op.zero_point)};
}

int64_t level_of(const Quantize& op, float x) {
  const double level = std::nearbyint(x * (1 / op.scale)) + static_cast<double>(op.zero_point);
  return static_cast<int64_t>(std::fmin(std::fmax(level, op.min), op.max));
}

View decoded(Planner& planner, const Encoded& value) {
  if (value.is_plain()) return value;
  return value.dynamic() != nullptr ? round_trip(planner, value) : dequantized(planner, value);
}

View quantized(Planner& planner, const Quantize& op, const Encoded& value) {
  if (value.is_bytes() && value.dtype == op.dtype && op.max - op.min == 255) {
    const Dequantize& source = *value.dequantize();
    const bool round_trips = source.scale < 0x1p100F && source.scale > 0x1p-100F;
    if (source.scale == op.scale && source.zero_point == op.zero_point && round_trips) return value;
  }
  if (is_byte_sized(op)) return apply_chain(planner, value.shape, value, {}, op);
  const View floats = in_order(planner, decoded(planner, value), value.order());
  const View result = planner.allocate(value.shape, value.order(), op.dtype);
  convert_elements(planner, "quantize", floats, result, [op](const void* x, void* y, Range range) {
    for (int64_t i = range.begin; i < range.end; ++i)
      store_element(y, op.dtype, i, level_of(op, static_cast<const float*>(x)[i]));
  });
  return result;
}

DynamicRows quantize_rows(Planner& planner, const Encoded& value) {
  const View x = as_matrix(planner, value, value.shape[value.rank() - 1]);
  const int64_t rows = x.shape[0];
  const int64_t columns = x.shape[1];
  const DynamicRows result{planner.allocate(x.shape, row_major(2), DType::i8), planner.allocate({rows, 2}).start};
  const Ref extremes = planner.allocate({2, rows}).start;
  const Split tasks = split_work(rows, columns);
  planner.add_step("dynamic quantize", 0, [=, op = *value.dynamic()](Frame& frame) {
    float* lows = frame.at(extremes);
    float* highs = lows + rows;
    const auto row_at = [&](int64_t row) { return Source{frame.at(x.start) + row * x.strides[0], x.strides[0]}; };
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      const Range part = tasks[task];
      frame.kernels.reduce_rows(Reduction::min, {part.size(), columns}, row_at(part.begin), lows + part.begin);
      frame.kernels.reduce_rows(Reduction::max, {part.size(), columns}, row_at(part.begin), highs + part.begin);
    });
    if (!op.per_row) {
      frame.kernels.reduce_rows(Reduction::min, {1, rows}, {lows}, lows);
      frame.kernels.reduce_rows(Reduction::max, {1, rows}, {highs}, highs);
    }
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      for (int64_t row = tasks[task].begin; row < tasks[task].end; ++row) {
        const RowRange range = choose_range(lows[op.per_row ? row : 0], highs[op.per_row ? row : 0], op.min_scale);
        frame.at<RowRange>(result.ranges)[row] = range;
        frame.kernels.quantize({1, columns}, row_at(row), rounding_of({range.scale, range.zero_point}),
                               {frame.at<uint8_t>(result.bytes.start) + row * columns});
      }
    });
  });
  return result;
}

}  // namespace taper::cpu
