#pragma once

#include <cstdint>
#include <string>

namespace taper::ir {

/// A node of the archive, as the user knows it.
struct SourceNode {
  uint32_t index = 0;  ///< Its place in the method's list of source nodes.
  std::string name;    ///< "conv2d_3"
  std::string op;      ///< "aten.conv2d.default"
  std::string module;  ///< "features.2.conv"
  std::string line;    ///< "model.py:42", with no folder, so that nothing compiled holds a path.
};

/// One output of a source node.
struct Origin {
  const SourceNode* node;
  uint32_t output;

  bool operator==(const Origin&) const = default;
};

/// "model.py:42 in features.2.conv", or as much of it as is known.
std::string location_of(const SourceNode& node);
/// "node conv2d_3 (aten.conv2d.default) at model.py:42 in features.2.conv"
std::string to_string(const SourceNode& node);

}  // namespace taper::ir
