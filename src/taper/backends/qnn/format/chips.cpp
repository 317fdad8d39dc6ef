#include "taper/backends/qnn/format/chips.h"

#include <algorithm>
#include <cctype>

namespace taper::backends::qnn {
namespace {

// clang-format off
constexpr Chip table[] = {
    {"SA8295", 39, 68}, {"SA8540", 62, 68}, {"SM8350", 30, 68, 4}, {"QCM6490", 93, 68, 2},
    {"SM8450", 36, 69}, {"SM8475", 42, 69}, {"SXR2230P", 53, 69},
    {"SM8550", 43, 73}, {"SA8255", 52, 73}, {"SC8380XP", 60, 73}, {"QCS9100", 77, 73}, {"SM7675", 70, 73, 4},
    {"SM8635", 68, 73, 4}, {"SSG2115P", 46, 73, 2}, {"SSG2125P", 58, 73, 2}, {"SXR1230P", 45, 73, 2},
    {"SM8650", 57, 75},
    {"SM8750", 69, 79}, {"SXR2330P", 75, 79},
    {"SM8850", 87, 81}, {"SM8845", 97, 81}, {"SC8480XP", 88, 81}, {"SA8797", 72, 81, 16}, {"SAR2230P", 95, 81, 4},
    {"SW6100", 96, 81, 4},
};
// clang-format on

}  // namespace

std::span<const Chip> chips() { return table; }

const Chip* find_chip(std::string_view name) {
  const auto is_same = [](unsigned char given, unsigned char known) { return std::toupper(given) == known; };
  for (const Chip& chip : table) {
    if (std::ranges::equal(name, chip.name, is_same)) return &chip;
  }
  return nullptr;
}

}  // namespace taper::backends::qnn
