#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "taper/formats/pt2/archive.h"

namespace taper::pt2 {

struct TableRow {
  TensorInfo info;
  /// Why Taper cannot read this tensor, or empty. That is an error only if the graph uses it.
  std::string problem;
};

/// Reads the JSON that lists the weights, or the constants, whose entries lie in `folder`.
std::vector<TableRow> read_tensor_table(std::string_view json, const std::string& folder);

}  // namespace taper::pt2
