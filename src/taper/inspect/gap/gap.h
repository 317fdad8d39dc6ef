#pragma once

#include <cstdint>

#include "taper/support/host_tensor.h"

namespace taper::inspect {

/// How far tensors are from their references, summed over any number of pairs without keeping them.
///
/// The measures are over the elements that are finite on both sides. The others are counted.
class Gap {
 public:
  struct NonFinite {
    int64_t nan = 0;
    int64_t infinite = 0;
  };

  Gap() = default;
  Gap(const HostTensor& reference, const HostTensor& actual) { add(reference, actual); }

  /// The shapes must be equal; the dtypes need not be.
  void add(const HostTensor& reference, const HostTensor& actual);

  /// How many elements the measures are over.
  int64_t count() const { return count_; }
  double max_abs() const { return max_abs_; }
  /// The largest magnitude in the reference, which gives `max_abs` its scale.
  double peak() const { return peak_; }
  double mse() const;
  /// The same for the reference itself.
  double reference_mean_square() const { return count_ == 0 ? 0 : reference_energy_ / static_cast<double>(count_); }
  /// The norm of the error over the norm of the reference: 0 with no error, else infinite if the reference is zero.
  double relative_l2() const;
  /// `relative_l2` in decibels, so infinite with no error.
  double snr_db() const;
  /// 1 if both sides are zero, and 0 if only one is or if they differ in the elements that are not finite.
  double cosine() const;

  const NonFinite& in_actual() const { return in_actual_; }
  /// The elements that are NaN or infinite on one side, and not the same on the other.
  int64_t non_finite_mismatches() const { return non_finite_mismatches_; }

 private:
  void add_element(double reference, double actual, double error);

  int64_t count_ = 0;
  double max_abs_ = 0;
  double peak_ = 0;
  double error_energy_ = 0;
  double reference_energy_ = 0;
  double actual_energy_ = 0;
  double dot_ = 0;
  NonFinite in_actual_;
  int64_t non_finite_mismatches_ = 0;
};

}  // namespace taper::inspect
