#pragma once

#include "taper/backends/arm/tosa/graph.h"

namespace taper::backends::tosa {

/// A .tosa file, without what no output needs. It is version 1.0 unless the graph has shape operators.
std::vector<std::byte> serialize(const Graph& graph);

struct Port {
  std::string name;
  DType dtype;
  /// May hold `dynamic_size`.
  Ints shape;
};

struct Signature {
  std::vector<Port> inputs, outputs;
};

/// The inputs and outputs of anyone's file, which is untrusted. Throws an Error.
Signature read_signature(Bytes file);

}  // namespace taper::backends::tosa
