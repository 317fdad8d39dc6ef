#pragma once

#include "taper/cpu/simd/vector.h"

// The transforms of Winograd's F(4x4, 3x3), by Toom-Cook interpolation at 0, p, -p, q, -q and infinity.
//
// With p = 2/3 and q = 3/2 the rounding error is a few times smaller than at the usual 1 and 2, and p q = 1 saves a
// multiplication. Lagrange's denominators are applied to the output, so that transforming weights is cheap enough to
// do on every call.
namespace taper::cpu::TAPER_ISA::winograd {

constexpr double p = 2.0 / 3;
constexpr double q = 3.0 / 2;
constexpr int patch = winograd_patch;
constexpr int tile = winograd_tile;

inline Vec add_scaled(Vec x, double factor, Vec y) { return fma(splat(static_cast<float>(factor)), y, x); }

inline void input_line(const Vec (&d)[patch], Vec (&v)[patch]) {
  const Vec even_p = add_scaled(d[4], -q * q, d[2]);
  const Vec odd_p = add_scaled(d[3], -q * q, d[1]);
  const Vec even_q = add_scaled(d[4], -p * p, d[2]);
  const Vec odd_q = add_scaled(d[3], -p * p, d[1]);
  v[0] = add_scaled(d[0] + d[4], -(p * p + q * q), d[2]);
  v[1] = add_scaled(even_p, p, odd_p);
  v[2] = add_scaled(even_p, -p, odd_p);
  v[3] = add_scaled(even_q, q, odd_q);
  v[4] = add_scaled(even_q, -q, odd_q);
  v[5] = add_scaled(d[1] + d[5], -(p * p + q * q), d[3]);
}

/// The polynomial g0 + g1 x + g2 x^2 at each point.
inline void weight_line(Vec g0, Vec g1, Vec g2, Vec (&u)[patch]) {
  const Vec even_p = add_scaled(g0, p * p, g2);
  const Vec even_q = add_scaled(g0, q * q, g2);
  u[0] = g0;
  u[1] = add_scaled(even_p, p, g1);
  u[2] = add_scaled(even_p, -p, g1);
  u[3] = add_scaled(even_q, q, g1);
  u[4] = add_scaled(even_q, -q, g1);
  u[5] = g2;
}

inline void output_line(const Vec (&m)[patch], Vec (&y)[tile]) {
  constexpr double at_p = 1 / (2 * p * p * (p * p - q * q));
  constexpr double at_q = 1 / (2 * q * q * (q * q - p * p));
  const Vec even_p = m[1] + m[2];
  const Vec odd_p = m[1] - m[2];
  const Vec even_q = m[3] + m[4];
  const Vec odd_q = m[3] - m[4];
  y[0] = add_scaled(add_scaled(m[0], at_p, even_p), at_q, even_q);
  y[1] = add_scaled(odd_p * static_cast<float>(at_p * p), at_q * q, odd_q);
  y[2] = add_scaled(even_p * static_cast<float>(at_p * p * p), at_q * q * q, even_q);
  y[3] = add_scaled(add_scaled(m[5], at_p * p * p * p, odd_p), at_q * q * q * q, odd_q);
}

inline void input(const float* const* pixels, int64_t channels, Target output) {
  for_vectors(channels, [&](int64_t channel, auto used) {
    Vec rows[patch][patch];
    Vec line[patch];
    TAPER_UNROLL for (int y = 0; y < patch; ++y) {
      TAPER_UNROLL for (int x = 0; x < patch; ++x) line[x] = load(pixels[y * patch + x] + channel, used);
      input_line(line, rows[y]);
    }
    TAPER_UNROLL for (int x = 0; x < patch; ++x) {
      Vec column[patch];
      TAPER_UNROLL for (int y = 0; y < patch; ++y) line[y] = rows[y][x];
      input_line(line, column);
      TAPER_UNROLL for (int y = 0; y < patch; ++y)
          store(output.data + (y * patch + x) * output.stride + channel, column[y]);
    }
  });
}

template <int patch_row>
[[gnu::flatten]] void weights_row(Extent extent, const float* panel, Target output) {
  const int64_t width = extent.columns;
  for (int64_t channel = 0; channel < extent.rows; ++channel, panel += 9 * width) {
    for (int64_t i = 0; i < width; i += lanes) {
      Vec columns[3][patch];  // Only one row of these is used, and the compiler drops the rest.
      TAPER_UNROLL for (int x = 0; x < 3; ++x) {
        const float* tap = panel + x * width + i;
        weight_line(load(tap), load(tap + 3 * width), load(tap + 6 * width), columns[x]);
      }
      Vec row[patch];
      weight_line(columns[0][patch_row], columns[1][patch_row], columns[2][patch_row], row);
      TAPER_UNROLL for (int x = 0; x < patch; ++x) store(output.data + x * output.stride + channel * width + i, row[x]);
    }
  }
}

inline void weights(int patch_row, Extent extent, const float* panel, Target output) {
  with_constant<patch>(patch_row + 1, [&]<int n>(Constant<n>) { weights_row<n - 1>(extent, panel, output); });
}

inline bool output(Source input, int64_t channels, const float* bias, const float* const* addends, Clamp bounds,
                   float* const* pixels) {
  Vec zero_if_finite{};
  for_vectors(channels, [&](int64_t channel, auto used) {
    Vec columns[patch][tile];
    Vec line[patch];
    TAPER_UNROLL for (int x = 0; x < patch; ++x) {
      TAPER_UNROLL for (int y = 0; y < patch; ++y) line[y] =
          load(input.data + (y * patch + x) * input.stride + channel);
      output_line(line, columns[x]);
    }
    const Vec start = bias != nullptr ? load(bias + channel, used) : Vec{};
    TAPER_UNROLL for (int y = 0; y < tile; ++y) {
      Vec row[tile];
      TAPER_UNROLL for (int x = 0; x < patch; ++x) line[x] = columns[x][y];
      output_line(line, row);
      TAPER_UNROLL for (int x = 0; x < tile; ++x) {
        const int pixel = y * tile + x;
        if (pixels[pixel] == nullptr) continue;
        zero_if_finite = fma(row[x], Vec{}, zero_if_finite);
        Vec value = row[x] + start;
        if (addends != nullptr) value += load(addends[pixel] + channel, used);
        if (bounds.active) value = clamp(value, splat(bounds.low), splat(bounds.high));
        store(pixels[pixel] + channel, value, used);
      }
    }
  });
  return fold(zero_if_finite, [](Vec a, Vec b) { return a + b; }) == 0;
}

}  // namespace taper::cpu::TAPER_ISA::winograd
