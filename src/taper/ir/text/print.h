#pragma once

#include <string>

#include "taper/ir/graph.h"

namespace taper::ir {

struct PrintOptions {
  /// A larger constant is shown as `...`, which does not parse back.
  int64_t max_constant_elements = INT64_MAX;
  /// Ends each line with a comment that names the source nodes it covers.
  bool provenance = false;
};

/// The text form that docs/architecture.md describes. Values are numbered in order, so equal graphs print alike.
std::string print(const Graph& graph, const PrintOptions& options = {});

}  // namespace taper::ir
