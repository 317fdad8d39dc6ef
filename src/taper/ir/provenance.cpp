#include "taper/ir/provenance.h"

namespace taper::ir {

std::string location_of(const SourceNode& node) {
  return node.line + (node.line.empty() || node.module.empty() ? "" : " in ") + node.module;
}

std::string to_string(const SourceNode& node) {
  const std::string location = location_of(node);
  return "node " + node.name + " (" + node.op + ")" + (location.empty() ? "" : " at " + location);
}

}  // namespace taper::ir
