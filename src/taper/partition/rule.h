#pragma once

#include <functional>
#include <unordered_map>

#include "taper/ir/node.h"
#include "taper/support/error.h"

namespace taper::partition {

/// How one core operator becomes a `Result` of a back end's `Translation`.
template <class Translation, class Result>
struct Rule {
  /// Makes a rule of a function that takes the operator's arguments. That unpacks them all by a structured binding, so
  /// a new argument stops it compiling until it is used or refused.
  struct Maker {
    template <class Args>
    Rule operator()(const ir::Op<Args>& of,
                    std::type_identity_t<Result (*)(Translation&, const Args&)> function) const {
      return {&of, [function](Translation& to, const ir::Node& node) {
                return function(to, ir::Op<Args>::unpack(node.arguments()));
              }};
    }
  };

  const ir::Operator* op;
  std::function<Result(Translation&, const ir::Node&)> translate;
};

template <class Rule>
class RuleTable {
 public:
  /// `refusal` is the reason for an operator that has no rule.
  RuleTable(std::string_view refusal, std::initializer_list<std::vector<Rule>> families) : refusal_(refusal) {
    for (const std::vector<Rule>& family : families) {
      for (const Rule& each : family) rules_.emplace(each.op, each);
    }
  }

  /// Throws an Error if there is none.
  const Rule& rule_for(const ir::Node& node) const {
    const auto found = rules_.find(&node.op());
    require(found != rules_.end(), "{}", refusal_);
    return found->second;
  }

 private:
  std::string_view refusal_;
  std::unordered_map<const ir::Operator*, Rule> rules_;
};

}  // namespace taper::partition
