#pragma once

#include <set>

#include "taper/ir/method.h"
#include "taper/options/options.h"
#include "taper/partition/refusal.h"

namespace taper::compiler {

/// The nodes that the user keeps from the target, by name or by operator.
class SkipList {
 public:
  /// A UsageError for a node that no method has, or an operator that does not exist.
  SkipList(const Options& options, std::span<const ir::Method> methods);

  /// A node is skipped if any source node that it covers is.
  partition::Refusal judge(const ir::Node& node) const;

  /// The listed operators that exist but that no method uses.
  const std::vector<std::string>& unused_operators() const { return unused_operators_; }

 private:
  std::set<std::string> nodes_, operators_;
  std::vector<std::string> unused_operators_;
};

}  // namespace taper::compiler
