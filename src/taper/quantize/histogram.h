#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "taper/quantize/grid.h"

namespace taper::quantize {

/// How the finite values of a tensor are spread, over any number of samples and in fixed memory.
///
/// A bin's width is a power of two, so widening merges whole bins: the order of the samples makes no difference.
/// Every range that it gives holds 0.
class Histogram {
 public:
  void add(std::span<const float> values);
  void add(Histogram other);

  bool has_nan() const { return has_nan_; }
  Interval extremes() const { return extremes_; }
  /// Leaves out, at each end, 100 - `percent` percent of the values.
  Interval percentile(double percent) const;
  /// The range with the least squared error from rounding and clipping together.
  Interval least_error(const Integers& integers) const;

 private:
  static constexpr size_t bins = 2048;
  /// Counts by magnitude. Exact zeros are left out, because every grid holds them.
  using Side = std::vector<int64_t>;

  void cover(Interval range);
  void widen_to(int exponent);
  /// The range that ends at these bins' lower edges.
  Interval within(size_t negative_bin, size_t positive_bin) const;
  /// For each bin, the squared error of clipping at its lower edge; and for one past the last, 0.
  std::vector<double> clipping_errors(const Side& side) const;

  std::array<Side, 2> sides_ = {Side(bins), Side(bins)};  ///< Negative, then positive.
  int exponent_ = -160;                                   ///< Of a bin's width. It starts below any float32.
  Interval extremes_;
  int64_t count_ = 0;
  int64_t zeros_ = 0;
  bool has_nan_ = false;
};

}  // namespace taper::quantize
