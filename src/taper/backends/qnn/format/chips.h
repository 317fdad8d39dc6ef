#pragma once

#include <span>
#include <string_view>

namespace taper::backends::qnn {

/// A Snapdragon chip with a Hexagon tensor processor (HTP).
struct Chip {
  std::string_view name;
  /// Qualcomm's number for it.
  int id;
  /// The HTP's generation: 75 is V75.
  int architecture;
  /// The on-chip memory that a graph is planned for.
  int vtcm_megabytes = 8;
};

std::span<const Chip> chips();
/// In any case of letters. Null for an unknown name.
const Chip* find_chip(std::string_view name);

}  // namespace taper::backends::qnn
