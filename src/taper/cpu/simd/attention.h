#pragma once

#include "taper/cpu/simd/reduce.h"

// The softmax of attention, for one block of keys. It takes four queries at a time, one in each part of a Four.
namespace taper::cpu::TAPER_ISA {

/// Where four rows start. Past the last row they repeat it, which is harmless since each step loads before it stores.
template <class T>
struct FourRows {
  T* starts[4];

  FourRows(Rows<T> rows, int64_t first, int64_t count) {
    TAPER_UNROLL for (int i = 0; i < 4; ++i) starts[i] = rows.data + min(first + i, count - 1) * rows.stride;
  }

  Four load_at(int64_t column, auto used) const {
    return four_of([&](int i) { return load(starts[i] + column, used); });
  }
  void store_at(int64_t column, Four x, auto used) const {
    TAPER_UNROLL for (int i = 0; i < 4; ++i) store(starts[i] + column, x.parts[i], used);
  }

  /// For rows of one number, which fills its part.
  Four load_numbers() const {
    return four_of([&](int i) { return splat(*starts[i]); });
  }
  void store_numbers(Four x) const { TAPER_UNROLL for (int i = 0; i < 4; ++i) * starts[i] = x.parts[i][0]; }
};

/// Combines the lanes of each part, into all its lanes.
template <class Combine>
Four fold_parts(Four x, Combine combine) {
  const auto merge = [=](Vec a, Vec b) { return combine(zip_low(a, b), zip_high(a, b)); };
  Vec all = merge(merge(x.parts[0], x.parts[2]), merge(x.parts[1], x.parts[3]));
  TAPER_UNROLL for (int width = lanes; width > 4; width /= 2) all = merge(all, all);
  return four_of([&](int i) { return splat(all[i * lanes / 4]); });
}

inline Four padded(Four x, float filler, auto used) {
  return each_part([=](Vec part) { return padded(part, filler, used); }, x);
}

inline void fill(float* row, int64_t count, float value) {
  for_vectors(count, [=](int64_t i, auto used) { store(row + i, splat(value), used); });
}

[[gnu::flatten]] inline void attention_weights(const AttentionArgs& arguments) {
  const AttentionArgs args = arguments;  // A copy that the stores cannot alias.
  const int64_t rows = args.extent.rows;
  const auto keys_of = [&](int64_t row) { return max(0, min(args.extent.columns, args.visible + min(row, rows - 1))); };
  for (int64_t row = 0; row < rows; row += 4) {
    const FourRows<float> scores(args.scores, row, rows);
    const int64_t keys = keys_of(row + 3);
    if (args.mask.data != nullptr) {
      const FourRows<const float> mask(args.mask, row, rows);
      for_vectors(keys, [&](int64_t i, auto used) {
        scores.store_at(i, scores.load_at(i, used) + mask.load_at(i, used), used);
      });
    }
    for (int i = 0; i < 4 && keys_of(row + i) < args.extent.columns; ++i) {
      fill(scores.starts[i] + keys_of(row + i), keys - keys_of(row + i), -infinity);
      fill(scores.starts[i] + keys, args.extent.columns - keys, 0);
    }

    const FourRows<float> maxima({args.maxima, 1}, row, rows);
    const Four before = maxima.load_numbers();
    Four largest = before;
    for_vectors(
        keys, [&](int64_t i, auto used) { largest = max(padded(scores.load_at(i, used), -infinity, used), largest); });
    largest = fold_parts(largest, LargestNumber{});
    maxima.store_numbers(largest);

    // While every key so far is masked, the weights must come out as 0 and not as e^(inf - inf).
    const Four shift = max(largest, Four(-__FLT_MAX__));
    Four sum = 0.0F;
    for_vectors(keys, [&](int64_t i, auto used) {
      const Four weights = exp_of_negative(scores.load_at(i, used) - shift);
      scores.store_at(i, weights, used);
      sum = sum + padded(weights, 0, used);
    });
    sum = fold_parts(sum, Sum{});

    const FourRows<float> sums({args.sums, 1}, row, rows);
    if (args.results.data != nullptr) {
      const Four factor = exp_of_negative(before - shift);
      sum = fma(sums.load_numbers(), factor, sum);
      const FourRows<float> results(args.results, row, rows);
      for_vectors(args.result_columns,
                  [&](int64_t i, auto used) { results.store_at(i, results.load_at(i, used) * factor, used); });
    }
    sums.store_numbers(sum);
  }
}

}  // namespace taper::cpu::TAPER_ISA
