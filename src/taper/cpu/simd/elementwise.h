#pragma once

#include "taper/cpu/simd/math.h"

namespace taper::cpu::TAPER_ISA {

template <class Function>
[[gnu::noinline]] void map(Extent extent, Source input, Target output, Function function) {
  if (input.stride == extent.columns && output.stride == extent.columns) extent = {1, extent.rows * extent.columns};
  for (int64_t row = 0; row < extent.rows; ++row) {
    const float* x = input.data + row * input.stride;
    float* y = output.data + row * output.stride;
    for_vectors(extent.columns, [=](int64_t i, auto used) { store(y + i, function(load(x + i, used)), used); });
  }
}

/// For a function with a long chain of steps, which takes a Four as well as a Vec.
template <class Function>
[[gnu::noinline, gnu::flatten]] void map_in_fours(Extent extent, Source input, Target output, Function function) {
  const auto four = [=](const float* x, int64_t x_stride, float* y, int64_t y_stride, auto used) {
    const Four results = function(four_of([=](int i) { return load(x + i * x_stride, used); }));
    TAPER_UNROLL for (int i = 0; i < 4; ++i) store(y + i * y_stride, results.parts[i], used);
  };
  if (extent.rows == 1 || (input.stride == extent.columns && output.stride == extent.columns)) {
    const int64_t count = extent.rows * extent.columns;
    int64_t i = 0;
    for (; i + 4 * lanes <= count; i += 4 * lanes) four(input.data + i, lanes, output.data + i, lanes, Whole{});
    return map({1, count - i}, {input.data + i, 0}, {output.data + i, 0}, function);
  }
  for (; extent.rows >= 4; extent.rows -= 4, input.data += 4 * input.stride, output.data += 4 * output.stride) {
    for_vectors(extent.columns, [=](int64_t i, auto used) {
      four(input.data + i, input.stride, output.data + i, output.stride, used);
    });
  }
  map(extent, input, output, function);
}

inline void copy(Extent extent, Source input, Target output) {
  map(extent, input, output, [](Vec x) { return x; });
}

inline void unary(UnaryKind kind, float a, float b, Extent extent, Source input, Target output) {
  const auto apply = [&](auto function) { map(extent, input, output, function); };
  const auto apply_long = [&](auto function) { map_in_fours(extent, input, output, function); };
  const auto apply_to_lanes = [&](float (*function)(float)) { apply([=](Vec x) { return each_lane(function, x); }); };
  using enum UnaryKind;
  switch (kind) {
    case clamp: return apply([=](Vec x) { return TAPER_ISA::clamp(x, splat(a), splat(b)); });
    case abs: return apply([](Vec x) { return TAPER_ISA::abs(x); });
    case neg: return apply([](Vec x) { return -x; });
    case square: return apply([](Vec x) { return x * x; });
    case sqrt: return apply([](Vec x) { return TAPER_ISA::sqrt(x); });
    case rsqrt: return apply([](Vec x) { return 1 / TAPER_ISA::sqrt(x); });
    case reciprocal: return apply([](Vec x) { return 1 / x; });
    case floor: return apply([](Vec x) { return each_lane([](float v) { return __builtin_floorf(v); }, x); });
    case ceil: return apply([](Vec x) { return each_lane([](float v) { return __builtin_ceilf(v); }, x); });
    case exp: return apply([](Vec x) { return TAPER_ISA::exp(x); });
    case expm1: return apply([](Vec x) { return x > 1 ? TAPER_ISA::exp(x) - 1 : expm1_bounded(min(splat(1), x)); });
    case log: return apply_to_lanes([](float v) { return __builtin_logf(v); });
    case log1p: return apply_to_lanes([](float v) { return __builtin_log1pf(v); });
    case sin: return apply_to_lanes([](float v) { return __builtin_sinf(v); });
    case cos: return apply_to_lanes([](float v) { return __builtin_cosf(v); });
    case erf: return apply_to_lanes([](float v) { return __builtin_erff(v); });
    case tanh: return apply([](Vec x) { return TAPER_ISA::tanh(x); });
    case sigmoid: return apply_long([](auto x) { return TAPER_ISA::sigmoid(x); });
    case silu: return apply_long([](auto x) { return TAPER_ISA::silu(x); });
    case gelu: return apply_long([](auto x) { return TAPER_ISA::gelu(x); });
    case gelu_tanh: return apply_long([](auto x) { return TAPER_ISA::gelu_tanh(x); });
    case hardsigmoid: return apply([](Vec x) { return TAPER_ISA::hardsigmoid(x); });
    case hardswish: return apply([](Vec x) { return x * TAPER_ISA::hardsigmoid(x); });
    case leaky_relu: return apply([=](Vec x) { return x > 0 ? x : x * a; });
    case elu: return apply([=](Vec x) { return x > 0 ? x : expm1_bounded(min(Vec{}, x)) * a; });
    case count: return;
  }
}

template <class Function>
[[gnu::noinline]] void map(Extent extent, Operand x, Operand y, Target output, Function function) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    // A broadcast element becomes a vector that the loop reads again and again.
    const auto start = [row](const Operand& operand, float* spread) {
      const float* first = operand.data + row * operand.row_stride;
      if (operand.column_stride != 0) return first;
      store(spread, splat(*first));
      return static_cast<const float*>(spread);
    };
    alignas(Vec) float spread[2][lanes];
    const float* a = start(x, spread[0]);
    const float* b = start(y, spread[1]);
    float* result = output.data + row * output.stride;
    for_vectors(extent.columns, [=](int64_t i, auto used) {
      store(result + i, function(load(a + i * x.column_stride, used), load(b + i * y.column_stride, used)), used);
    });
  }
}

inline void binary(BinaryKind kind, Extent extent, Operand x, Operand y, Target output) {
  const auto apply = [&](auto function) { map(extent, x, y, output, function); };
  switch (kind) {
    case BinaryKind::add: return apply([](Vec a, Vec b) { return a + b; });
    case BinaryKind::sub: return apply([](Vec a, Vec b) { return a - b; });
    case BinaryKind::mul: return apply([](Vec a, Vec b) { return a * b; });
    case BinaryKind::div: return apply([](Vec a, Vec b) { return a / b; });
    case BinaryKind::minimum: return apply([](Vec a, Vec b) { return minimum(a, b); });
    case BinaryKind::maximum: return apply([](Vec a, Vec b) { return maximum(a, b); });
    case BinaryKind::pow:
      return apply([](Vec a, Vec b) { return each_lane([](float u, float v) { return __builtin_powf(u, v); }, a, b); });
    case BinaryKind::prelu: return apply([](Vec a, Vec b) { return a > 0 ? a : a * b; });
    case BinaryKind::count: return;
  }
}

/// Each round of zips moves one bit of the row index into the column index.
inline void transpose_square(Vec (&rows)[lanes]) {
  TAPER_UNROLL for (int round = 1; round < lanes; round *= 2) {
    Vec zipped[lanes];
    TAPER_UNROLL for (int i = 0; i < lanes / 2; ++i) {
      zipped[2 * i] = zip_low(rows[i], rows[i + lanes / 2]);
      zipped[2 * i + 1] = zip_high(rows[i], rows[i + lanes / 2]);
    }
    TAPER_UNROLL for (int i = 0; i < lanes; ++i) rows[i] = zipped[i];
  }
}

inline void transpose(Extent extent, Source input, Target output) {
  // Strips of whole cache lines keep both sides from fetching a line twice.
  constexpr int64_t strip = 64;
  for (int64_t first = 0; first < extent.rows; first += strip) {
    const int64_t last = min(first + strip, extent.rows);
    for_vectors(extent.columns, [=](int64_t column, auto columns_used) {
      for (int64_t row = first; row < last; row += lanes) {
        const Part rows_used = up_to(last - row);
        Vec square[lanes];
        TAPER_UNROLL for (int i = 0; i < lanes; ++i) {
          square[i] = load(input.data + min(row + i, last - 1) * input.stride + column, columns_used);
        }
        transpose_square(square);
        TAPER_UNROLL for (int i = 0; i < lanes; ++i) {
          if (column + i < extent.columns)
            store(output.data + (column + i) * output.stride + row, square[i], rows_used);
        }
      }
    });
  }
}

inline void blend(Extent extent, const Blend* blends, const float* input, float* output) {
  if (extent.columns == 1) {
    for (int64_t i = 0; i < extent.rows; ++i) {
      output[i] =
          input[blends[i].offsets[0]] * blends[i].weights[0] + input[blends[i].offsets[1]] * blends[i].weights[1];
    }
    return;
  }
  for (int64_t pixel = 0; pixel < extent.rows; ++pixel, output += extent.columns) {
    const Blend mix = blends[pixel];
    for_vectors(extent.columns, [=](int64_t i, auto used) {
      const Vec first = load(input + mix.offsets[0] + i, used) * mix.weights[0];
      store(output + i, fma(load(input + mix.offsets[1] + i, used), splat(mix.weights[1]), first), used);
    });
  }
}

}  // namespace taper::cpu::TAPER_ISA
