#include "taper/cli/preview.h"

#include <algorithm>
#include <cmath>

#include "taper/support/text.h"

namespace taper::cli {
namespace {

constexpr int64_t most_shown_whole = 12;
constexpr int64_t shown_of_longer = 4;

std::string element_text(const HostTensor& tensor, int64_t index) {
  if (is_float(tensor.dtype())) return fmt::format("{:.4g}", tensor.at(index));
  if (tensor.dtype() == DType::boolean) return tensor.at<bool>(index) ? "true" : "false";
  return tensor.dtype() == DType::u64 ? std::to_string(tensor.at<uint64_t>(index))
                                      : std::to_string(tensor.at<int64_t>(index));
}

std::string range_text(const HostTensor& tensor) {
  const int64_t count = tensor.numel();
  int64_t nans = 0;
  std::pair<double, int64_t> lowest;
  std::pair<double, int64_t> highest;
  for (int64_t i = 0; i < count; ++i) {
    const double value = tensor.at(i);
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    if (i == nans || value < lowest.first) lowest = {value, i};
    if (i == nans || value > highest.first) highest = {value, i};
  }
  if (nans == count) return "all NaN";
  return fmt::format("min {}, max {} at {}{}", element_text(tensor, lowest.second),
                     element_text(tensor, highest.second), highest.second,
                     nans > 0 ? fmt::format(", {} NaN", nans) : "");
}

}  // namespace

std::string preview(const HostTensor& tensor) {
  const bool whole = tensor.numel() <= most_shown_whole;
  std::string text = fmt::format("{}{}", tensor.dtype(), tensor.shape());
  for (int64_t i = 0; i < (whole ? tensor.numel() : shown_of_longer); ++i) {
    text += (i == 0 ? " = " : " ") + element_text(tensor, i);
  }
  return whole ? text : fmt::format("{} ... ({})", text, range_text(tensor));
}

}  // namespace taper::cli
