#include "taper/support/text.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace taper {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t substituted = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, substituted}));
    }
  }
  return row.back();
}

}  // namespace

std::string to_string(DType dtype) { return std::string(name_of(dtype)); }

std::string to_string(const Shape& shape) { return "[" + join(shape) + "]"; }

std::string byte_count(uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto amount = static_cast<double>(bytes) / 1000;
  const char* prefix = "kMGTPE";
  for (; amount >= 999.95; amount /= 1000) ++prefix;
  return fmt::format("{:.1f} {}B", amount, *prefix);
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string did_you_mean(std::string_view word, std::span<const std::string> candidates) {
  constexpr size_t longest_compared = 200;
  const std::string* nearest = nullptr;
  size_t least = SIZE_MAX;
  for (const std::string& candidate : candidates) {
    const size_t distance = edit_distance(word.substr(0, longest_compared), candidate);
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format("; did you mean '{}'?", *nearest) : "";
}

}  // namespace taper
