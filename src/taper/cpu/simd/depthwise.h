#pragma once

#include "taper/cpu/simd/vector.h"

namespace taper::cpu::TAPER_ISA {

/// One vector of channels of `width` neighbouring outputs. Each input is loaded once for all the windows that hold it.
template <int run_length, int step, int width>
void depthwise_tile(const DepthwiseArgs& args, const float* input, int64_t channel, float* output) {
  const Part used = up_to(args.channels - channel);
  const Vec bias = args.bias != nullptr ? load(args.bias + channel, used) : Vec{};
  Vec sums[width];
  TAPER_UNROLL for (int x = 0; x < width; ++x) sums[x] = bias;

  const int64_t panel_width = vectors_for(args.channels) * lanes;
  const float* panel = args.panel + channel;
  for (int64_t run = 0; run < args.runs; ++run) {
    Vec weights[run_length];
    TAPER_UNROLL for (int tap = 0; tap < run_length; ++tap, panel = opaque(panel + panel_width)) weights[tap] =
        load(panel);
    const float* source = input + args.run_offsets[run] + channel;
    TAPER_UNROLL for (int column = 0; column < (width - 1) * step + run_length; ++column) {
      const Vec value = load(source);
      source = opaque(source + args.tap_stride);
      TAPER_UNROLL for (int tap = 0; tap < run_length; ++tap) {
        const int x = (column - tap) / step;
        if (x >= 0 && x < width && x * step + tap == column) sums[x] = fma(value, weights[tap], sums[x]);
      }
    }
  }

  if (args.clamp.active) {
    TAPER_UNROLL for (int x = 0; x < width; ++x) sums[x] =
        clamp(sums[x], splat(args.clamp.low), splat(args.clamp.high));
  }
  const auto store_all = [&, pixel_stride = args.output_pixel_stride](auto lanes_used) {
    float* pixel = output + channel;
    TAPER_UNROLL for (int x = 0; x < width; ++x, pixel = opaque(pixel + pixel_stride))
        store(pixel, sums[x], lanes_used);
  };
  used.count == lanes ? store_all(Whole{}) : store_all(First{used.count});
}

template <int run_length, int step, int width>
[[gnu::flatten, gnu::noinline]] void depthwise_tiles(const DepthwiseArgs& args, int64_t begin, int64_t end) {
  for (int64_t y = 0; y < args.pixels.rows; ++y) {
    for (int64_t x = begin; x < end; x += width) {
      const float* input = args.input.data + y * args.input.stride + x * step * args.tap_stride;
      float* output = args.output.data + y * args.output.stride + x * args.output_pixel_stride;
      for (int64_t channel = 0; channel < args.channels; channel += lanes) {
        depthwise_tile<run_length, step, width>(args, input, channel, output);
      }
    }
  }
}

template <int run_length, int step>
void depthwise(const DepthwiseArgs& args) {
  for_even_tiles<8>(args.pixels.columns, [&]<int width>(Constant<width>, int64_t begin, int64_t end) {
    depthwise_tiles<run_length, step, width>(args, begin, end);
  });
}

template <int run_length, int step>
constexpr DepthwiseKernel depthwise_kernel{run_length, step, depthwise<run_length, step>};

}  // namespace taper::cpu::TAPER_ISA
