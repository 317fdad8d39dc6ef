#pragma once

#include "taper/cpu/simd/vector.h"

// The transforms of Winograd's F(4x4, 3x3), by Toom-Cook interpolation at 0, p, -p, q, -q and infinity. Lagrange's
// denominators are applied to the output, so that transforming weights is cheap enough to do on every call.
namespace taper::cpu::TAPER_ISA::winograd {

constexpr int patch = winograd_patch;
constexpr int tile = winograd_tile;

/// With p = 2/3 and q = 3/2 the rounding error is a few times smaller than at the usual 1 and 2, and p q = 1 saves a
/// multiplication.
struct Floats {
  using Factor = Vec;
  using Sum = Vec;
  static constexpr double p = 2.0 / 3;
  static constexpr double q = 3.0 / 2;
  static constexpr float centre = 0;

  static Vec add_scaled(Vec x, double factor, Vec y) { return fma(splat(static_cast<float>(factor)), y, x); }

  static void output_line(const Vec (&m)[patch], Vec (&y)[tile]) {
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

  static Vec first_or_last(Vec a, Vec b, Vec c) { return add_scaled(a + c, -(p * p + q * q), b); }
  static Vec result(Vec sum) { return sum; }
};

/// Words of two 16-bit numbers, with an exact result. At p = 1 and q = 2 a patch grows at most 100 times and a weight
/// 49 times, which still fits. Sums wrap around, and come out as 24 * 24 = 9 * 2^6 times the result. The 9 has an
/// inverse modulo 2^32, so a result of 26 bits can be recovered.
struct Pairs {
  using Factor = int16_t __attribute__((vector_size(sizeof(Vec))));
  using Sum = Bits;
  static constexpr int p = 1;
  static constexpr int q = 2;
  static constexpr int16_t centre = winograd_byte_centre;

  static Factor add_scaled(Factor x, int factor, Factor y) {
    return factor > 0 ? x + y * static_cast<int16_t>(factor) : x - y * static_cast<int16_t>(-factor);
  }

  static void output_line(const Bits (&m)[patch], Bits (&y)[tile]) {
    const Bits even_p = (m[1] + m[2]) * 4;
    const Bits odd_p = (m[1] - m[2]) * 4;
    const Bits even_q = m[3] + m[4];
    const Bits odd_q = m[3] - m[4];
    y[0] = m[0] * 6 - even_p + even_q;
    y[1] = odd_q * 2 - odd_p;
    y[2] = even_q * 4 - even_p;
    y[3] = (odd_q + m[5] * 3) * 8 - odd_p;
  }

  static Factor first_or_last(Factor a, Factor b, Factor c) { return (a - b) * 4 - b + c; }
  static Bits result(Bits sum) {
    constexpr uint32_t ninth = 0x38e38e39;
    return reinterpret_cast<Bits>(reinterpret_cast<Ints>(sum * ninth) >> 6);
  }
};

template <class Form, class V>
void input_line(const V (&d)[patch], V (&v)[patch]) {
  constexpr auto p = Form::p;
  constexpr auto q = Form::q;
  const V even_p = Form::add_scaled(d[4], -q * q, d[2]);
  const V odd_p = Form::add_scaled(d[3], -q * q, d[1]);
  const V even_q = Form::add_scaled(d[4], -p * p, d[2]);
  const V odd_q = Form::add_scaled(d[3], -p * p, d[1]);
  v[0] = Form::first_or_last(d[0], d[2], d[4]);
  v[1] = Form::add_scaled(even_p, p, odd_p);
  v[2] = Form::add_scaled(even_p, -p, odd_p);
  v[3] = Form::add_scaled(even_q, q, odd_q);
  v[4] = Form::add_scaled(even_q, -q, odd_q);
  v[5] = Form::first_or_last(d[1], d[3], d[5]);
}

/// The polynomial g0 + g1 x + g2 x^2 at each point.
template <class Form, class V>
void weight_line(V g0, V g1, V g2, V (&u)[patch]) {
  constexpr auto p = Form::p;
  constexpr auto q = Form::q;
  const V even_p = Form::add_scaled(g0, p * p, g2);
  const V even_q = Form::add_scaled(g0, q * q, g2);
  u[0] = g0;
  u[1] = Form::add_scaled(even_p, p, g1);
  u[2] = Form::add_scaled(even_p, -p, g1);
  u[3] = Form::add_scaled(even_q, q, g1);
  u[4] = Form::add_scaled(even_q, -q, g1);
  u[5] = g2;
}

template <class Form>
[[gnu::flatten]] void input(const float* const* pixels, int64_t channels, Target output) {
  using V = typename Form::Factor;
  for_vectors(channels, [&](int64_t channel, auto used) {
    V rows[patch][patch];
    V line[patch];
    TAPER_UNROLL for (int y = 0; y < patch; ++y) {
      TAPER_UNROLL for (int x = 0; x < patch; ++x) line[x] =
          reinterpret_cast<V>(load(pixels[y * patch + x] + channel, used)) - Form::centre;
      input_line<Form>(line, rows[y]);
    }
    TAPER_UNROLL for (int x = 0; x < patch; ++x) {
      V column[patch];
      TAPER_UNROLL for (int y = 0; y < patch; ++y) line[y] = rows[y][x];
      input_line<Form>(line, column);
      TAPER_UNROLL for (int y = 0; y < patch; ++y)
          store(output.data + (y * patch + x) * output.stride + channel, reinterpret_cast<Vec>(column[y]));
    }
  });
}

template <class Form, int patch_row>
[[gnu::flatten]] void weights_row(Extent extent, const float* panel, Target output) {
  using V = typename Form::Factor;
  const int64_t width = extent.columns;
  for (int64_t channel = 0; channel < extent.rows; ++channel, panel += 9 * width) {
    for (int64_t i = 0; i < width; i += lanes) {
      const auto tap = [&](int index) { return reinterpret_cast<V>(load(panel + index * width + i)); };
      V columns[3][patch];  // Only one row of these is used, and the compiler drops the rest.
      TAPER_UNROLL for (int x = 0; x < 3; ++x) weight_line<Form>(tap(x), tap(3 + x), tap(6 + x), columns[x]);
      V row[patch];
      weight_line<Form>(columns[0][patch_row], columns[1][patch_row], columns[2][patch_row], row);
      TAPER_UNROLL for (int x = 0; x < patch; ++x)
          store(output.data + x * output.stride + channel * width + i, reinterpret_cast<Vec>(row[x]));
    }
  }
}

template <class Form>
void weights(int patch_row, Extent extent, const float* panel, Target output) {
  with_constant<patch>(patch_row + 1, [&]<int n>(Constant<n>) { weights_row<Form, n - 1>(extent, panel, output); });
}

template <class Form>
[[gnu::flatten]] bool output(Source input, int64_t channels, const float* bias, const float* const* addends,
                             Clamp bounds, float* const* pixels) {
  using V = typename Form::Sum;
  Vec zero_if_finite{};
  for_vectors(channels, [&](int64_t channel, auto used) {
    V columns[patch][tile];
    V line[patch];
    TAPER_UNROLL for (int x = 0; x < patch; ++x) {
      TAPER_UNROLL for (int y = 0; y < patch; ++y) line[y] =
          reinterpret_cast<V>(load(input.data + (y * patch + x) * input.stride + channel));
      Form::output_line(line, columns[x]);
    }
    const V start = bias != nullptr ? reinterpret_cast<V>(load(bias + channel, used)) : V{};
    TAPER_UNROLL for (int y = 0; y < tile; ++y) {
      V row[tile];
      TAPER_UNROLL for (int x = 0; x < patch; ++x) line[x] = columns[x][y];
      Form::output_line(line, row);
      TAPER_UNROLL for (int x = 0; x < tile; ++x) {
        const int pixel = y * tile + x;
        if (pixels[pixel] == nullptr) continue;
        V value = Form::result(row[x]) + start;
        if (addends != nullptr) value += reinterpret_cast<V>(load(addends[pixel] + channel, used));
        if constexpr (__is_same(V, Vec)) {
          zero_if_finite = fma(row[x], Vec{}, zero_if_finite);
          if (bounds.active) value = clamp(value, splat(bounds.low), splat(bounds.high));
        }
        store(pixels[pixel] + channel, reinterpret_cast<Vec>(value), used);
      }
    }
  });
  return fold(zero_if_finite, [](Vec a, Vec b) { return a + b; }) == 0;
}

template <class Form>
constexpr WinogradKernels kernels{input<Form>, weights<Form>, output<Form>};

}  // namespace taper::cpu::TAPER_ISA::winograd
