#include "taper/quantize/keep_list.h"

#include <algorithm>
#include <set>

#include "taper/ops/spellings.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::quantize {
namespace {

/// Every entry that means this source node.
std::vector<std::string> names_of(const ir::SourceNode& source) {
  std::vector<std::string> names = ops::spellings_of(source.op);
  names.push_back(source.name);
  for (std::string module = source.module; !module.empty();) {
    names.push_back(module);
    const size_t dot = module.rfind('.');
    module.resize(dot == std::string::npos ? 0 : dot);
  }
  return names;
}

}  // namespace

void require_known_names(std::span<const std::string> names, std::span<const ir::Method> methods) {
  if (names.empty()) return;
  std::set<std::string> known;
  for (const ir::Method& method : methods) {
    for (const ir::SourceNode& source : *method.sources) {
      for (const std::string& name : names_of(source)) known.insert(name);
    }
  }
  for (const std::string& name : names) {
    if (known.contains(name)) continue;
    throw UsageError(fmt::format("--keep-float: the model has no module, operator or node '{}'{}", name,
                                 did_you_mean(name, std::vector(known.begin(), known.end()))));
  }
}

NodeSet nodes_named(std::span<const std::string> names, const ir::Graph& graph) {
  NodeSet nodes;
  for (const ir::Node& node : graph) {
    for (const ir::SourceNode* source : node.covers()) {
      const std::vector<std::string> own = names_of(*source);
      if (std::find_first_of(own.begin(), own.end(), names.begin(), names.end()) != own.end()) nodes.insert(&node);
    }
  }
  return nodes;
}

}  // namespace taper::quantize
