#pragma once

#include "taper/cpu/simd/math.h"

// Kernels that combine many elements: reductions, pooling, norms and softmax.
namespace taper::cpu::TAPER_ISA {

struct Sum {
  static constexpr float identity = 0;
  Vec operator()(Vec total, Vec x) const { return total + x; }
};
struct Maximum {
  static constexpr float identity = -infinity;
  Vec operator()(Vec total, Vec x) const { return maximum(total, x); }
};
struct Minimum {
  static constexpr float identity = infinity;
  Vec operator()(Vec total, Vec x) const { return minimum(total, x); }
};
/// Passes over NaN, and is quicker for it.
struct LargestNumber {
  static constexpr float identity = -infinity;
  Vec operator()(Vec total, Vec x) const { return max(x, total); }
};

/// Combines `term(index, used)` over `count` floats.
template <class Combine, class Term>
[[gnu::flatten]] float reduce(int64_t count, Combine combine, Term term) {
  // Partial results for each block keep the rounding error of a long sum small.
  constexpr int64_t block = 256 * lanes;
  const Vec identity = splat(Combine::identity);
  Vec total = identity;
  for (int64_t i = 0; i < count;) {
    const int64_t end = min(i + block, count);
    Vec parts[4] = {identity, identity, identity, identity};
    for (; i + 4 * lanes <= end; i += 4 * lanes) {
      TAPER_UNROLL for (int j = 0; j < 4; ++j) parts[j] = combine(parts[j], term(i + j * lanes, Whole{}));
    }
    for_vectors(end - i, [&](int64_t j, auto used) {
      parts[0] = combine(parts[0], padded(term(i + j, used), Combine::identity, used));
    });
    total = combine(total, combine(combine(parts[0], parts[1]), combine(parts[2], parts[3])));
    i = end;
  }
  return fold(total, combine);
}

template <class Combine>
float reduce_row(const float* row, int64_t count, Combine combine) {
  return reduce(count, combine, [row](int64_t i, auto used) { return load(row + i, used); });
}

/// Calls `body(combine, divisor)` for a reduction of `count` elements.
template <class Body>
void with_reduction(Reduction kind, int64_t count, Body body) {
  if (kind == Reduction::max) return body(Maximum{}, 1.0F);
  if (kind == Reduction::min) return body(Minimum{}, 1.0F);
  body(Sum{}, kind == Reduction::mean ? static_cast<float>(count) : 1.0F);
}

inline void reduce_rows(Reduction kind, Extent extent, Source input, float* output) {
  with_reduction(kind, extent.columns, [=](auto combine, float divisor) {
    for (int64_t row = 0; row < extent.rows; ++row) {
      output[row] = reduce_row(input.data + row * input.stride, extent.columns, combine) / divisor;
    }
  });
}

inline void reduce_columns(Reduction kind, Extent extent, Source input, float* output) {
  with_reduction(kind, extent.rows, [=]<class Combine>(Combine combine, float divisor) {
    // A few rows at a time, so that memory is read nearly in order and a long sum is a sum of short ones.
    constexpr int64_t block = 16;
    const Vec identity = splat(Combine::identity);
    for_vectors(extent.columns, [=](int64_t i, auto used) { store(output + i, identity, used); });
    for (int64_t first = 0; first < extent.rows; first += block) {
      const int64_t last = min(first + block, extent.rows);
      for_vectors(extent.columns, [=](int64_t i, auto used) {
        Vec part = identity;
        for (int64_t row = first; row < last; ++row)
          part = combine(part, load(input.data + row * input.stride + i, used));
        store(output + i, combine(load(output + i, used), part), used);
      });
    }
    for_vectors(extent.columns,
                [=](int64_t i, auto used) { store(output + i, load(output + i, used) / divisor, used); });
  });
}

template <class Combine, bool divide>
[[gnu::flatten]] void pool(const PoolArgs<float>& args) {
  const auto pool_vectors = [&]<int vectors>(Constant<vectors>, int64_t channel, auto used) {
    Vec totals[vectors];
    TAPER_UNROLL for (int v = 0; v < vectors; ++v) totals[v] = splat(Combine::identity);
    for (int64_t y = 0; y < args.window.rows; ++y) {
      const float* pixel = args.input.data + y * args.input.stride + channel;
      for (int64_t x = 0; x < args.window.columns; ++x, pixel += args.column_stride) {
        TAPER_UNROLL for (int v = 0; v < vectors; ++v) totals[v] = Combine{}(totals[v], load(pixel + v * lanes, used));
      }
    }
    TAPER_UNROLL for (int v = 0; v < vectors; ++v) {
      store(args.output + channel + v * lanes, divide ? totals[v] / args.divisor : totals[v], used);
    }
  };
  int64_t done = 0;
  for (; done + 4 * lanes <= args.channels; done += 4 * lanes) pool_vectors(Constant<4>{}, done, Whole{});
  for_vectors(args.channels - done, [&](int64_t i, auto used) { pool_vectors(Constant<1>{}, done + i, used); });
}

inline void normalize(const NormArgs& args) {
  const int64_t count = args.extent.columns;
  const float* weight = args.weight;
  const float* bias = args.bias;
  for (int64_t row = 0; row < args.extent.rows; ++row) {
    const float* x = args.input.data + row * args.input.stride;
    float* y = args.output.data + row * args.output.stride;
    // The mean comes off before squaring, so a large offset does not swamp the variance.
    const float mean = args.centered ? reduce_row(x, count, Sum{}) / static_cast<float>(count) : 0;
    const float squares = reduce(count, Sum{}, [=](int64_t i, auto used) {
      const Vec deviation = load(x + i, used) - mean;
      return deviation * deviation;
    });
    const float scale = 1 / __builtin_sqrtf(squares / static_cast<float>(count) + args.epsilon);
    for_vectors(count, [=](int64_t i, auto used) {
      Vec value = (load(x + i, used) - mean) * scale;
      if (weight != nullptr) value *= load(weight + i, used);
      if (bias != nullptr) value += load(bias + i, used);
      store(y + i, value, used);
    });
  }
}

/// Writes e^(x - shift) and returns the sum.
inline float exponentiate(const float* x, int64_t count, float shift, float* y) {
  return reduce(count, Sum{}, [=](int64_t i, auto used) {
    const Vec value = exp_of_negative(load(x + i, used) - shift);
    store(y + i, value, used);
    return value;
  });
}

inline void scale_row(float* row, int64_t count, float factor) {
  for_vectors(count, [=](int64_t i, auto used) { store(row + i, load(row + i, used) * factor, used); });
}

inline void softmax(bool logarithm, Extent extent, Source input, Target output) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    const float* x = input.data + row * input.stride;
    float* y = output.data + row * output.stride;
    const float largest = reduce_row(x, extent.columns, LargestNumber{});
    const float sum = exponentiate(x, extent.columns, largest, y);
    if (logarithm) {
      const float log_sum = __builtin_logf(sum);
      for_vectors(extent.columns,
                  [=](int64_t i, auto used) { store(y + i, load(x + i, used) - largest - log_sum, used); });
    } else {
      scale_row(y, extent.columns, 1 / sum);
    }
  }
}

}  // namespace taper::cpu::TAPER_ISA
