#include "taper/partition/nearest.h"

#include <algorithm>

namespace taper::partition {

int64_t nearest_source(int64_t place, int64_t from, int64_t to, std::optional<double> scale) {
  const float step = scale ? static_cast<float>(1 / *scale) : static_cast<float>(from) / static_cast<float>(to);
  return std::min(static_cast<int64_t>(static_cast<float>(place) * step), from - 1);
}

bool only_repeats(int64_t from, int64_t to) {
  if (from < 1 || to < from || to % from != 0) return false;
  const int64_t times = to / from;
  for (int64_t i = 0; i < from; ++i) {
    if (nearest_source(i * times, from, to) != i || nearest_source((i + 1) * times - 1, from, to) != i) return false;
  }
  return true;
}

}  // namespace taper::partition
