#pragma once

#include "taper/backends/xnnpack/format/graph.h"
#include "taper/base/evalue.h"
#include "taper/cpu/graph.h"

namespace taper::backends::xnnpack {

struct Translated {
  /// Half-precision tensors are float32 here.
  cpu::Graph graph;
  /// They keep its weights alive.
  std::vector<SharedBytes> constants;
};

/// Whether a call has `count` arguments, and all are tensors.
Status check_arguments(EValue::List args, size_t count);

/// The engine's form of a graph from `read_blob`, for a call like `args`. The engine checks its shapes when it loads
/// it.
Result<Translated> translate(const Graph& graph, EValue::List args);

}  // namespace taper::backends::xnnpack
