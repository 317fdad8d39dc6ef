#include "taper/inspect/gap/gap.h"

#include <algorithm>
#include <cmath>

#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::inspect {
namespace {

/// Between two integers of one dtype, which a double may not tell apart.
double distance_at(const HostTensor& a, const HostTensor& b, int64_t index) {
  const auto x = a.at<uint64_t>(index), y = b.at<uint64_t>(index);
  const bool is_less = is_unsigned(a.dtype()) ? x < y : static_cast<int64_t>(x) < static_cast<int64_t>(y);
  return static_cast<double>(is_less ? y - x : x - y);
}

}  // namespace

inline void Gap::add_element(double reference, double actual, double error) {
  if (!std::isfinite(reference) || !std::isfinite(actual)) [[unlikely]] {
    in_actual_.nan += std::isnan(actual) ? 1 : 0;
    in_actual_.infinite += std::isinf(actual) ? 1 : 0;
    const bool same = reference == actual || (std::isnan(reference) && std::isnan(actual));
    non_finite_mismatches_ += same ? 0 : 1;
    return;
  }
  ++count_;
  max_abs_ = std::max(max_abs_, std::abs(error));
  peak_ = std::max(peak_, std::abs(reference));
  error_energy_ += error * error;
  reference_energy_ += reference * reference;
  actual_energy_ += actual * actual;
  dot_ += reference * actual;
}

void Gap::add(const HostTensor& reference, const HostTensor& actual) {
  require(reference.shape() == actual.shape(), "cannot compare a tensor of shape {} with one of shape {}",
          actual.shape(), reference.shape());
  const int64_t size = reference.numel();
  const auto add_reals = [this](double wanted, double found) { add_element(wanted, found, found - wanted); };
  if (reference.dtype() == DType::f32 && actual.dtype() == DType::f32) {
    for (int64_t i = 0; i < size; ++i) add_reals(reference.data<float>()[i], actual.data<float>()[i]);
  } else if (is_integer(reference.dtype()) && actual.dtype() == reference.dtype()) {
    for (int64_t i = 0; i < size; ++i) add_element(reference.at(i), actual.at(i), distance_at(reference, actual, i));
  } else {
    for (int64_t i = 0; i < size; ++i) add_reals(reference.at(i), actual.at(i));
  }
}

double Gap::mse() const { return count_ == 0 ? 0 : error_energy_ / static_cast<double>(count_); }

double Gap::relative_l2() const {
  if (error_energy_ == 0) return 0;
  return reference_energy_ == 0 ? HUGE_VAL : std::sqrt(error_energy_ / reference_energy_);
}

double Gap::snr_db() const { return -20 * std::log10(relative_l2()); }

double Gap::cosine() const {
  if (reference_energy_ == 0 || actual_energy_ == 0)
    return reference_energy_ == actual_energy_ && non_finite_mismatches_ == 0 ? 1 : 0;
  return std::clamp(dot_ / (std::sqrt(reference_energy_) * std::sqrt(actual_energy_)), -1.0, 1.0);
}

}  // namespace taper::inspect
