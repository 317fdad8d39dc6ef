#include "taper/ir/builder.h"

#include <algorithm>
#include <unordered_set>

#include "taper/base/limits.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::ir {
namespace {

thread_local Builder* innermost = nullptr;

void require_replaceable(const Node& root, const Values& replacements) {
  require(replacements.size() == root.results().size(), "{} has {} results, but {} replace them", root,
          root.results().size(), replacements.size());
  for (size_t i = 0; i < replacements.size(); ++i) {
    const Type& type = root.results()[i].type();
    require(may_be_equal(replacements[i].type(), type), "a result of {} is {}, but its replacement is {}", root, type,
            replacements[i].type());
  }
}

}  // namespace

Builder::Builder(Graph& graph, Folder folder)
    : graph_(graph), folder_(folder), outer_(std::exchange(innermost, this)) {}

Builder::~Builder() { innermost = outer_; }

Builder& Builder::current() {
  require(innermost, "an operator was called with no ir::Builder in scope");
  return *innermost;
}

std::vector<const Node*> Builder::drafts_behind(const Values& values) const {
  std::unordered_set<const Node*> needed;
  for (const Value value : values) needed.insert(value.producer());
  std::vector<const Node*> found;
  for (auto draft = drafts_.rbegin(); draft != drafts_.rend(); ++draft) {
    const Traits& traits = (*draft)->op().traits();
    if (!needed.contains(*draft) && !traits.has_effect && !traits.defines_size) continue;
    found.push_back(*draft);
    for (const Value input : (*draft)->inputs()) needed.insert(input.producer());
  }
  std::reverse(found.begin(), found.end());
  return found;
}

Values Builder::add(const Operator& op, Arguments arguments, Types results) {
  require(drafts_.size() < limits::nodes_per_operator, "it expands into more than {} nodes",
          limits::nodes_per_operator);
  const Node& node = graph_.draft(op, std::move(arguments), std::move(results));
  if (Values folded = folder_ != nullptr ? folder_(node) : Values(); !folded.empty()) return folded;
  drafts_.push_back(&node);
  return node.results();
}

void Builder::append(const SourceNode* source) {
  for (const Node* draft : std::exchange(drafts_, {})) {
    graph_.insert(*draft, graph_.exit());
    if (source != nullptr) graph_.add_covers(*draft, {&source, 1});
  }
}

void Builder::replace(const Node& root, const Values& replacements) {
  require_replaceable(root, replacements);
  const std::vector<const Node*> added = drafts_behind(replacements);
  for (const Node* draft : added) {
    for (const Value input : draft->inputs()) {
      if (input.producer() == &root) refuse("the replacement of {} uses its result", root);
    }
  }
  drafts_.clear();

  for (const Node* draft : added) graph_.insert(*draft, root);
  for (size_t i = 0; i < replacements.size(); ++i) graph_.replace_uses(root.results()[i], replacements[i]);

  std::vector<const SourceNode*> covered(root.covers().begin(), root.covers().end());
  const Values operands = root.operands();
  graph_.erase(root);
  for (const Value operand : operands) {
    if (operand.producer() == nullptr) continue;
    const std::vector<const SourceNode*> more = graph_.erase_if_dead(*operand.producer());
    covered.insert(covered.end(), more.begin(), more.end());
  }
  for (const Node* draft : added) graph_.add_covers(*draft, covered);
}

}  // namespace taper::ir
