#include "taper/compiler/skip_list.h"

#include "taper/ops/library.h"
#include "taper/ops/spellings.h"

namespace taper::compiler {
namespace {

void add_spellings(std::set<std::string>& names, const std::string& op) {
  for (const std::string& spelling : ops::spellings_of(op)) names.insert(spelling);
}

std::set<std::string> all_operators() {
  std::set<std::string> names;
  for (const auto& [name, op] : ops::Library::get().aten_operators(ops::Domain::real)) add_spellings(names, name);
  return names;
}

[[noreturn]] void reject(std::string_view problem, const std::string& name, const std::set<std::string>& known) {
  const std::vector<std::string> candidates(known.begin(), known.end());
  throw UsageError(fmt::format("{} '{}'{}", problem, name, did_you_mean(name, candidates)));
}

}  // namespace

SkipList::SkipList(const Options& options, std::span<const ir::Method> methods)
    : nodes_(options.skip_delegate_node_ids.begin(), options.skip_delegate_node_ids.end()),
      operators_(options.skip_delegate_node_ops.begin(), options.skip_delegate_node_ops.end()) {
  if (nodes_.empty() && operators_.empty()) return;
  std::set<std::string> names, used;
  for (const ir::Method& method : methods) {
    for (const ir::SourceNode& source : *method.sources) {
      names.insert(source.name);
      add_spellings(used, source.op);
    }
  }
  for (const std::string& name : nodes_) {
    if (!names.contains(name)) reject("--skip-delegate-node-ids: the model has no node", name, names);
  }
  for (const std::string& name : operators_) {
    if (used.contains(name)) continue;
    if (const std::set<std::string> known = all_operators(); !known.contains(name))
      reject("--skip-delegate-node-ops: there is no operator", name, known);
    unused_operators_.push_back(name);
  }
}

partition::Refusal SkipList::judge(const ir::Node& node) const {
  if (nodes_.empty() && operators_.empty()) return std::nullopt;
  for (const ir::SourceNode* source : node.covers()) {
    if (nodes_.contains(source->name)) return fmt::format("--skip-delegate-node-ids lists {}", source->name);
    for (const std::string& spelling : ops::spellings_of(source->op)) {
      if (operators_.contains(spelling)) return fmt::format("--skip-delegate-node-ops lists {}", spelling);
    }
  }
  return std::nullopt;
}

}  // namespace taper::compiler
