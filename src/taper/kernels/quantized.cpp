// The operators of `quantized_decomposed`. Like their definitions in PyTorch, they compute in float32.

#include <cmath>
#include <limits>

#include "taper/kernels/drivers/groups.h"
#include "taper/kernels/drivers/product.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

/// The scale and zero point of each element of a tensor.
struct Parameters {
  View scales, zero_points;
};

struct Range {
  int64_t low, high;
};

/// The parameters, of shape `own` however they are stored, spread over `shape`.
Result<Parameters> spread(const View& scales, const std::optional<Operand>& zero_points, const Shape& own,
                          const Shape& shape) {
  const View offsets = zero_points ? zero_points->view() : zeros(own);
  TAPER_EXPECT(scales.numel() == own.numel() && offsets.numel() == own.numel(), "expected ", own.numel(),
               " scales and zero points, found ", scales.numel(), " and ", offsets.numel());
  TAPER_ASSIGN(const View all_scales, scales.reshape(own).broadcast(shape));
  return Parameters{all_scales, zero_points ? *offsets.reshape(own).broadcast(shape) : zeros(shape)};
}

Result<Parameters> per_channel(const View& input, const View& scales, const std::optional<Operand>& zero_points,
                               int64_t dim) {
  TAPER_ASSIGN(const int axis, wrap_axis(dim, input.rank()));
  return spread(scales, zero_points, reduced_shape(input.shape, ~axis_bit(axis), true), input.shape);
}

Axes token_axis(const View& input) { return axis_bit(static_cast<int>(most(input.rank() - 1, 0))); }

Result<Parameters> per_token(const View& input, const View& scales, const std::optional<Operand>& zero_points) {
  return spread(scales, zero_points, reduced_shape(input.shape, token_axis(input), true), input.shape);
}

double limited(double value, Range range) {
  return minimum(maximum(value, static_cast<double>(range.low)), static_cast<double>(range.high));
}

double quantized(float value, double scale, double zero_point, Range range) {
  // Adding this rounds to the nearest integer, ties to even, as `std::nearbyint` would through a call.
  constexpr double shift = 0x1.8p52;
  return limited(value * (1 / static_cast<float>(scale)) + shift - shift + zero_point, range);
}

float dequantized(double value, double scale, double zero_point) {
  return static_cast<float>(value - zero_point) * static_cast<float>(scale);
}

/// Quantizes if there is a `range`, and otherwise dequantizes.
Status convert(const View& input, const Result<Parameters>& parameters, std::optional<Range> range, Output out) {
  TAPER_TRY(parameters.status());
  TAPER_ASSIGN(const View result, out.resize(input.shape));
  // Along the axes from `outer` on, the parameters do not change.
  int outer = input.rank();
  while (outer > 0 && (parameters->scales.strides[outer - 1] == 0 || input.shape[outer - 1] == 1)) --outer;
  const int64_t run = sizes_on(input.shape, axis_range(outer, input.rank())).numel();
  Reader<double> scales(parameters->scales.keep(axis_range(0, outer)));
  Reader<double> zero_points(parameters->zero_points.keep(axis_range(0, outer)));
  Cursor from(input), to(result);
  for (int64_t left = result.numel(); left > 0; left -= run) {
    const double scale = scales.next(), zero_point = zero_points.next();
    for (int64_t done = 0; done < run; done += chunk_size) {
      const int64_t count = least(chunk_size, run - done);
      double chunk[chunk_size];
      from.read({DType::f64, chunk}, count);
      for (double& value : std::span(chunk, count)) {
        value = range ? quantized(static_cast<float>(value), scale, zero_point, *range)
                      : dequantized(value, scale, zero_point);
      }
      to.write({DType::f64, chunk}, count);
    }
  }
  return {};
}

Status quantize_per_tensor(const View& input, Operand scale, Operand zero_point, int64_t low, int64_t high,
                           Unused /*dtype*/, Output out) {
  return convert(input, spread(scale.view(), zero_point, {}, input.shape), Range{low, high}, out);
}

Status quantize_per_channel(const View& input, const View& scales, std::optional<Operand> zero_points, int64_t dim,
                            int64_t low, int64_t high, Unused /*dtype*/, Output out) {
  return convert(input, per_channel(input, scales, zero_points, dim), Range{low, high}, out);
}

Status quantize_per_token(const View& input, const View& scales, std::optional<Operand> zero_points, int64_t low,
                          int64_t high, Unused /*dtype*/, Output out) {
  return convert(input, per_token(input, scales, zero_points), Range{low, high}, out);
}

Status dequantize_per_tensor(const View& input, Operand scale, Operand zero_point, Unused /*low*/, Unused /*high*/,
                             Unused /*dtype*/, Unused /*out_dtype*/, Output out) {
  return convert(input, spread(scale.view(), zero_point, {}, input.shape), std::nullopt, out);
}

Status dequantize_per_channel(const View& input, const View& scales, std::optional<Operand> zero_points, int64_t dim,
                              Unused /*low*/, Unused /*high*/, Unused /*dtype*/, Unused /*out_dtype*/, Output out) {
  return convert(input, per_channel(input, scales, zero_points, dim), std::nullopt, out);
}

Status dequantize_per_token(const View& input, const View& scales, std::optional<Operand> zero_points, Unused /*low*/,
                            Unused /*high*/, Unused /*dtype*/, Unused /*out_dtype*/, Output out) {
  return convert(input, per_token(input, scales, zero_points), std::nullopt, out);
}

Status add(const View& a, double a_scale, double a_zero_point, Unused /*a_low*/, Unused /*a_high*/, const View& b,
           double b_scale, double b_zero_point, Unused /*b_low*/, Unused /*b_high*/, double scale, double zero_point,
           int64_t low, int64_t high, Output out) {
  TAPER_ASSIGN(const Shape shape, broadcast_shapes(a.shape, b.shape));
  TAPER_ASSIGN(const View result, out.resize(shape));
  Reader<double> left(*a.broadcast(shape));
  Reader<double> right(*b.broadcast(shape));
  Writer<double> writer(result);
  for (int64_t i = 0; i < result.numel(); ++i) {
    const float sum =
        dequantized(left.next(), a_scale, a_zero_point) + dequantized(right.next(), b_scale, b_zero_point);
    writer.put(quantized(sum, scale, zero_point, {low, high}));
  }
  return {};
}

/// For each group, the affine parameters that map its values, and zero, onto `range`.
Status choose(const Groups& groups, const Shape& shape, Range range, double eps, Output scale_out,
              Output zero_point_out) {
  TAPER_ASSIGN(const View scales, scale_out.resize(shape));
  TAPER_ASSIGN(const View zero_points, zero_point_out.resize(shape));
  Reader<float> reader(groups.elements);
  for (int64_t group = 0; group < groups.count; ++group) {
    float low = 0;
    float high = 0;
    for (int64_t i = 0; i < groups.size; ++i) {
      const float value = reader.next();
      low = minimum(low, value);
      high = maximum(high, value);
    }
    const float steps = static_cast<float>(range.high) - static_cast<float>(range.low);
    const float scale = maximum((high - low) / steps, static_cast<float>(eps));
    store(scales, group, scale);
    store(zero_points, group, limited(static_cast<double>(range.low) - std::nearbyint(low / scale), range));
  }
  return {};
}

Status choose_per_tensor(const View& input, int64_t low, int64_t high, double eps, Unused /*dtype*/, Output scale,
                         Output zero_point) {
  return choose(Groups(input, ~Axes{0}), {1}, {low, high}, eps, scale, zero_point);
}

Status choose_per_token(const View& input, Unused /*dtype*/, Output scale, Output zero_point) {
  return choose(Groups(input, token_axis(input)), reduced_shape(input.shape, token_axis(input), true), {-128, 127},
                std::numeric_limits<float>::epsilon(), scale, zero_point);
}

/// A matrix of 8-, 4- or 2-bit integers whose rows are cut into groups, each with its own parameters.
struct GroupedWeight final : Factor {
  View stored;
  Parameters parameters;
  int bits = 8;
  int64_t columns = 0;
  int64_t group_size = 1;
  bool transposed = false;

  static Result<GroupedWeight> of(const View& stored, int bits, const View& scales,
                                  const std::optional<Operand>& zero_points) {
    TAPER_EXPECT(stored.rank() == 2 && (scales.rank() == 1 || (scales.rank() == 2 && scales.shape[1] > 0)),
                 "a weight of shape ", stored.shape, " does not go with scales of shape ", scales.shape);
    TAPER_EXPECT(stored.dtype == DType::u8 || stored.dtype == DType::i8, "expected a weight of uint8 or int8");
    const Shape groups{stored.shape[0], scales.rank() == 2 ? scales.shape[1] : 1};
    GroupedWeight weight;
    TAPER_ASSIGN(weight.parameters, spread(scales, zero_points, groups, groups));
    weight.stored = stored;
    weight.bits = bits;
    weight.columns = stored.shape[1] * (8 / bits);
    weight.group_size = ceil_div(weight.columns, groups[1]);
    return weight;
  }

  int64_t integer_at(int64_t row, int64_t column) const {
    const auto* byte = reinterpret_cast<const uint8_t*>(stored.address(row * stored.shape[1] + column * bits / 8));
    // The first 4-bit value of a byte is its high half, but the first 2-bit value is its lowest pair.
    if (bits == 4) return ((*byte >> (column % 2 == 0 ? 4 : 0)) & 15) - 8;
    if (bits == 2) return ((*byte >> (column % 4 * 2)) & 3) - 2;
    return stored.dtype == DType::i8 ? static_cast<int8_t>(*byte) : *byte;
  }

  /// Gives `take` the values of a row from the column `first` up to `last`.
  template <class Take>
  void read_row(int64_t row, int64_t first, int64_t last, const Take& take) const {
    for (int64_t column = first, group = first / most(group_size, 1); column < last; ++group) {
      const auto of_group = [&](const View& view) {
        return load(view, row * view.strides[0] + group * view.strides[1]);
      };
      const double scale = of_group(parameters.scales), zero_point = of_group(parameters.zero_points);
      for (const int64_t end = least(last, (group + 1) * group_size); column < end; ++column)
        take(dequantized(static_cast<double>(integer_at(row, column)), scale, zero_point));
    }
  }

  void read(const Block& block, Run tile) const override {
    for (int64_t i = 0; i < block.rows; ++i) {
      float values[tile_size];
      for (int64_t j = 0; j < block.columns; ++j) {
        const int64_t row = transposed ? block.column + j : block.row + i;
        const int64_t column = transposed ? block.row + i : block.column + j;
        read_row(row, column, column + 1, [&](float value) { values[j] = value; });
      }
      transfer({DType::f32, values}, tile.from(i * tile_size), block.columns);
    }
  }
};

template <int bits>
Status embedding(const View& stored, const View& scales, std::optional<Operand> zero_points, Unused /*low*/,
                 Unused /*high*/, const View& indices, Output out) {
  TAPER_ASSIGN(const GroupedWeight weight, GroupedWeight::of(stored, bits, scales, zero_points));
  TAPER_ASSIGN(const Shape shape, spliced(indices.shape, indices.rank(), indices.rank(), {weight.columns}));
  TAPER_ASSIGN(const View result, out.resize(shape));
  Writer<float> writer(result);
  for (int64_t i = 0; i < indices.numel(); ++i) {
    const auto row = load<int64_t>(indices, i);
    TAPER_EXPECT(row >= 0 && row < stored.shape[0], "index ", row, " is out of range for ", stored.shape[0], " rows");
    weight.read_row(row, 0, weight.columns, [&](float value) { writer.put(value); });
  }
  return {};
}

template <int bits>
Status embedding_as(const View& stored, const View& scales, std::optional<Operand> zero_points, Unused low, Unused high,
                    const View& indices, Unused /*dtype*/, Output out) {
  return embedding<bits>(stored, scales, zero_points, low, high, indices, out);
}

template <bool transposed>
Status mixed_product(const View& input, const View& stored, const View& scales, std::optional<Operand> zero_points,
                     Output out, Scratch scratch) {
  TAPER_ASSIGN(GroupedWeight weight, GroupedWeight::of(stored, 8, scales, zero_points));
  weight.transposed = transposed;
  TAPER_EXPECT(input.rank() == 2 && input.shape[1] == stored.shape[transposed ? 1 : 0],
               "cannot apply a weight of shape ", stored.shape, " to ", input.shape);
  TAPER_ASSIGN(const View result, out.resize({input.shape[0], stored.shape[transposed ? 0 : 1]}));
  return multiply({Matrix(input), weight, input.shape[1]}, result, scratch);
}

Status mixed_linear(const View& input, const View& stored, const View& scales, std::optional<Operand> zero_points,
                    Unused /*dtype*/, Output out, Scratch scratch) {
  return mixed_product<true>(input, stored, scales, zero_points, out, scratch);
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                                                     \
  KERNEL(quantized_decomposed, add, out, run<add>)                                              \
  KERNEL(quantized_decomposed, choose_qparams, Tensor_out, run<choose_per_tensor>)              \
  KERNEL(quantized_decomposed, choose_qparams_per_token_asymmetric, out, run<choose_per_token>) \
  KERNEL(quantized_decomposed, dequantize_per_channel, out, run<dequantize_per_channel>)        \
  KERNEL(quantized_decomposed, dequantize_per_tensor, out, run<dequantize_per_tensor>)          \
  KERNEL(quantized_decomposed, dequantize_per_tensor, Tensor_out, run<dequantize_per_tensor>)   \
  KERNEL(quantized_decomposed, dequantize_per_token, out, run<dequantize_per_token>)            \
  KERNEL(quantized_decomposed, embedding_2bit, dtype_out, run<embedding_as<2>>)                 \
  KERNEL(quantized_decomposed, embedding_2bit, out, run<embedding<2>>)                          \
  KERNEL(quantized_decomposed, embedding_4bit, dtype_out, run<embedding_as<4>>)                 \
  KERNEL(quantized_decomposed, embedding_4bit, out, run<embedding<4>>)                          \
  KERNEL(quantized_decomposed, embedding_byte, dtype_out, run<embedding_as<8>>)                 \
  KERNEL(quantized_decomposed, embedding_byte, out, run<embedding<8>>)                          \
  KERNEL(quantized_decomposed, mixed_linear, out, run<mixed_linear>, product_scratch)           \
  KERNEL(quantized_decomposed, mixed_mm, out, run<mixed_product<false>>, product_scratch)       \
  KERNEL(quantized_decomposed, quantize_per_channel, out, run<quantize_per_channel>)            \
  KERNEL(quantized_decomposed, quantize_per_tensor, out, run<quantize_per_tensor>)              \
  KERNEL(quantized_decomposed, quantize_per_tensor, Tensor_out, run<quantize_per_tensor>)       \
  KERNEL(quantized_decomposed, quantize_per_token, out, run<quantize_per_token>)

TAPER_KERNEL_FAMILY(quantized_kernels, TAPER_TABLE)

}  // namespace taper::kernels
