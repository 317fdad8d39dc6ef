#pragma once

#include "taper/cpu/simd/vector.h"

// Between floats and bytes. Nothing here fuses a multiplication with an addition, so that every instruction set gives
// the same bits.
namespace taper::cpu::TAPER_ISA {

/// Adding this rounds a small float to an integer, ties to even, and leaves that in the lowest bits of the sum.
constexpr float integer_bias = 0x1.8p23F;

/// Rows that are adjacent on both sides become one.
inline Extent joined_rows(Extent extent, int64_t input_stride, int64_t output_stride) {
  const bool adjacent = input_stride == extent.columns && output_stride == extent.columns;
  return adjacent ? Extent{1, extent.rows * extent.columns} : extent;
}

inline void quantize(Extent extent, Source input, Rounding rounding, Rows<uint8_t> output) {
  extent = joined_rows(extent, input.stride, output.stride);
  for (int64_t row = 0; row < extent.rows; ++row) {
    const float* x = input.data + row * input.stride;
    uint8_t* y = output.data + row * output.stride;
    for_vectors(extent.columns, [=](int64_t i, auto used) {
      // In this order NaN becomes the lowest value.
      const Vec level = min(max(load(x + i, used) * rounding.inverse_scale, splat(rounding.low)), splat(rounding.high));
      store(y + i, bits_of(level + integer_bias) + rounding.zero_point, used);
    });
  }
}

inline void dequantize(Extent extent, Rows<const uint8_t> input, Flip flip, int32_t zero_point, float scale,
                       Target output) {
  extent = joined_rows(extent, input.stride, output.stride);
  for (int64_t row = 0; row < extent.rows; ++row) {
    const uint8_t* x = input.data + row * input.stride;
    float* y = output.data + row * output.stride;
    for_vectors(extent.columns, [=](int64_t i, auto used) {
      store(y + i, to_float((load(x + i, used) ^ int32_t{flip}) - zero_point) * scale, used);
    });
  }
}

template <RescaleArgs::Sums kind, RescaleArgs::Result result>
void rescale_as(const RescaleArgs& arguments) {
  using Sums = RescaleArgs::Sums;
  using Result = RescaleArgs::Result;
  const RescaleArgs args = arguments;  // A copy that the stores cannot alias.
  for_vectors(args.extent.columns, [&](int64_t column, auto used) {
    const Vec scale = args.scales != nullptr ? load(args.scales + column, used) * args.scale : splat(args.scale);
    const Vec bias = args.bias != nullptr ? load(args.bias + column, used) * args.bias_scale : Vec{};
    const Ints offsets = kind == Sums::dynamic ? bits_of(load(args.offsets + column, used)) : Ints{};
    for (int64_t row = 0; row < args.extent.rows; ++row) {
      Vec x = load(args.sums.data + row * args.sums.stride + column, used);
      if constexpr (kind == Sums::integers) x = to_float(bits_of(x));
      if constexpr (kind == Sums::dynamic) {
        x = to_float(bits_of(x) + offsets * (args.rows[row].zero_point + args.row_shift)) * args.rows[row].scale;
      }
      x = clamp(x * scale + bias, splat(args.low), splat(args.high));
      const int64_t at = row * args.output.stride + column;
      if constexpr (result == Result::bytes) {
        store(static_cast<uint8_t*>(args.output.data) + at, add(bits_of(x + integer_bias), Ints{} + args.zero_point),
              used);
      } else {
        store(static_cast<float*>(args.output.data) + at,
              result == Result::floats ? x : x + integer_bias - integer_bias, used);
      }
    }
  });
}

inline void rescale(const RescaleArgs& args) {
  with_constant<3>(static_cast<int>(args.kind) + 1, [&]<int kind>(Constant<kind>) {
    with_constant<3>(static_cast<int>(args.result) + 1, [&]<int result>(Constant<result>) {
      rescale_as<static_cast<RescaleArgs::Sums>(kind - 1), static_cast<RescaleArgs::Result>(result - 1)>(args);
    });
  });
}

inline void max_pool_bytes(const PoolArgs<uint8_t>& arguments, Flip flip) {
  const PoolArgs<uint8_t> args = arguments;
  for_vectors(args.channels, [&](int64_t channel, auto used) {
    Ints largest{};
    for (int64_t y = 0; y < args.window.rows; ++y) {
      const uint8_t* pixel = args.input.data + y * args.input.stride + channel;
      for (int64_t x = 0; x < args.window.columns; ++x, pixel += args.column_stride) {
        const Ints value = load(pixel, used) ^ int32_t { flip };
        largest = value > largest ? value : largest;
      }
    }
    store(args.output + channel, largest ^ int32_t{flip}, used);
  });
}

}  // namespace taper::cpu::TAPER_ISA
