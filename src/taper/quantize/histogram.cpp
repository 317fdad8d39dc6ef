#include "taper/quantize/histogram.h"

#include <cmath>
#include <utility>

namespace taper::quantize {

void Histogram::add(std::span<const float> values) {
  float low = 0, high = 0;
  for (const float value : values) {
    if (!std::isfinite(value)) [[unlikely]] {
      has_nan_ = has_nan_ || std::isnan(value);
      continue;
    }
    low = std::min(low, value);
    high = std::max(high, value);
  }
  cover({low, high});

  const double bins_per_unit = std::ldexp(1.0, -exponent_);
  int64_t* const sides[] = {sides_[0].data(), sides_[1].data()};
  int64_t count = 0, zeros = 0;
  for (const float value : values) {
    if (!std::isfinite(value)) [[unlikely]]
      continue;
    // Zeros are counted here and taken out below: a branch on a ReLU's result would be mispredicted half the time.
    ++sides[static_cast<int>(value >= 0)][static_cast<int>(std::abs(value) * bins_per_unit)];
    zeros += static_cast<int64_t>(value == 0);
    ++count;
  }
  sides_[1][0] -= zeros;
  zeros_ += zeros;
  count_ += count;
}

void Histogram::add(Histogram other) {
  cover(other.extremes_);
  other.widen_to(exponent_);
  for (size_t side = 0; side < sides_.size(); ++side) {
    for (size_t bin = 0; bin < bins; ++bin) sides_[side][bin] += other.sides_[side][bin];
  }
  count_ += other.count_;
  zeros_ += other.zeros_;
  has_nan_ = has_nan_ || other.has_nan_;
}

void Histogram::cover(Interval range) {
  extremes_ = {std::min(extremes_.low, range.low), std::max(extremes_.high, range.high)};
  if (extremes_.magnitude() > 0) widen_to(std::ilogb(extremes_.magnitude() / bins) + 1);
}

void Histogram::widen_to(int exponent) {
  if (exponent <= exponent_) return;
  const int shift = std::min(exponent - exponent_, 31);
  for (Side& side : sides_) {
    for (size_t bin = 1; bin < bins; ++bin) side[bin >> shift] += std::exchange(side[bin], 0);
  }
  exponent_ = exponent;
}

Interval Histogram::within(size_t negative_bin, size_t positive_bin) const {
  const double width = std::ldexp(1.0, exponent_);
  return {std::max(extremes_.low, -width * static_cast<double>(negative_bin)),
          std::min(extremes_.high, width * static_cast<double>(positive_bin))};
}

Interval Histogram::percentile(double percent) const {
  const auto end_of = [&](const Side& side) {
    auto spare = static_cast<int64_t>(static_cast<double>(count_) * (100 - percent) / 100);
    size_t end = bins;
    while (end > 1 && side[end - 1] <= spare) spare -= side[--end];
    return end;
  };
  return within(end_of(sides_[0]), end_of(sides_[1]));
}

std::vector<double> Histogram::clipping_errors(const Side& side) const {
  const double width = std::ldexp(1.0, exponent_);
  std::vector<double> errors(bins + 1);
  double count = 0, distance = 0;  // Of the values beyond the edge: how many, and how far in all.
  for (size_t bin = bins; bin-- > 0;) {
    const auto added = static_cast<double>(side[bin]);
    errors[bin] = errors[bin + 1] + 2 * width * distance + width * width * (count + added / 3);
    distance += width * (count + added / 2);
    count += added;
  }
  return errors;
}

Interval Histogram::least_error(const Integers& integers) const {
  const std::vector<double> below = clipping_errors(sides_[0]), above = clipping_errors(sides_[1]);
  const auto error = [&](size_t negative_bin, size_t positive_bin) {
    const Interval range = within(negative_bin, positive_bin);
    const double step = (integers.symmetric ? 2 * range.magnitude() : range.high - range.low) / integers.steps();
    return static_cast<double>(count_ - zeros_) * step * step / 12 + below[negative_bin] + above[positive_bin];
  };
  const auto best_bin = [](const auto& error_at) {
    std::pair best(error_at(bins), bins);
    for (size_t bin = 1; bin < bins; ++bin) best = std::min(best, {error_at(bin), bin});
    return best.second;
  };
  if (integers.symmetric) {
    const size_t end = best_bin([&](size_t bin) { return error(bin, bin); });
    return within(end, end);
  }
  // The ends hardly affect each other, so two turns each settle them.
  size_t negative = bins, positive = bins;
  for (int turn = 0; turn < 2; ++turn) {
    positive = best_bin([&](size_t bin) { return error(negative, bin); });
    negative = best_bin([&](size_t bin) { return error(bin, positive); });
  }
  return within(negative, positive);
}

}  // namespace taper::quantize
