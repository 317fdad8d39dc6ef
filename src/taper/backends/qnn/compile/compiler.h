#pragma once

#include <map>

#include "taper/backends/qnn/format/chips.h"
#include "taper/support/shared_bytes.h"

namespace taper::backends::qnn {

/// Why the provider refuses nodes, by their ids.
using Reasons = std::map<uint32_t, std::string>;

struct Compiled {
  /// An ONNX model that wraps the context binary.
  SharedBytes model;
  /// Within `model`.
  Bytes context_binary;
  /// What Qualcomm's viewer needs beside an operator trace. Empty unless one was prepared for.
  SharedBytes schematic;
};

/// Runs Qualcomm's compiler on an ONNX model, in a child process. If it refuses a node, or crashes, this throws
/// partition::NodesRefused. That has room for one reason, so all the nodes that it lists are added to `refused`.
Compiled compile(Bytes model, const Chip& chip, bool for_operator_trace, Reasons& refused);

}  // namespace taper::backends::qnn
