#include "taper/inspect/evaluator.h"

#include "taper/support/error_context.h"
#include "taper/support/text.h"

namespace taper::inspect {

using ir::Node;
using ir::Value;

Evaluator::Evaluator(const Known& given, ir::SizeBindings sizes, const ir::Values& wanted, Disturbance disturbance)
    : sizes_(std::move(sizes)), disturbance_(std::move(disturbance)) {
  for (const auto& [value, tensor] : given) held_[value].tensor = tensor;
  for (const Value value : wanted) ++held_[value].takes_left;
  for (const Node* node : nodes_behind(wanted)) {
    for (const Value operand : node->operands()) ++held_[operand].reads_left;
  }
}

bool Evaluator::is_ready(Value value) const {
  const auto found = held_.find(value);
  return value.constant() != nullptr || (found != held_.end() && found->second.tensor);
}

std::vector<const Node*> Evaluator::nodes_behind(const ir::Values& values) const {
  struct Visit {
    Value value;
    bool operands_done;
  };
  std::vector<Visit> stack;
  for (const Value value : values) stack.push_back({value, false});
  std::unordered_set<const Node*> seen;
  std::vector<const Node*> order;
  while (!stack.empty()) {
    const Visit visit = stack.back();
    stack.pop_back();
    const Node* node = visit.value.producer();
    if (visit.operands_done) {
      order.push_back(node);
    } else if (!is_ready(visit.value) && seen.insert(node).second) {
      stack.push_back({visit.value, true});
      // The first operand is usually the long chain. It goes first, so that weights are not held while it runs.
      const ir::Values operands = node->operands();
      for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand) stack.push_back({*operand, false});
    }
  }
  return order;
}

void Evaluator::derive(Value value) {
  const std::vector<const Node*> pending = nodes_behind({value});
  const auto derivation = std::make_shared<Derivation>(Derivation{{}, {}, sizes_});
  std::unordered_set<const Node*> listed;
  for (const Node* node : pending) {
    for (const Value operand : node->operands()) {
      if (operand.constant() != nullptr || !is_ready(operand)) continue;
      const Held& held = held_.at(operand);
      if (!held.derivation) {
        derivation->given[operand] = *held.tensor;
        continue;
      }
      // It was computed on the way to another value and never taken, so the work behind it counts here too.
      derivation->given.insert(held.derivation->given.begin(), held.derivation->given.end());
      for (const Node* earlier : held.derivation->nodes) {
        if (listed.insert(earlier).second) derivation->nodes.push_back(earlier);
      }
    }
  }
  derivation->nodes.insert(derivation->nodes.end(), pending.begin(), pending.end());
  for (const Node* node : pending) run(*node, derivation);
}

void Evaluator::run(const Node& node, const std::shared_ptr<const Derivation>& derivation) {
  Tensors inputs;
  for (const Value input : node.inputs()) {
    const HostTensor& tensor = input.constant() != nullptr ? *input.constant() : *held_.at(input).tensor;
    inputs.push_back(disturbance_ ? disturbance_(node, input, tensor) : tensor);
  }
  const Tensors results = within(to_string(node), [&] { return reference::evaluate(node, inputs, sizes_); });
  for (const Value operand : node.operands()) {
    if (operand.constant() != nullptr) operand.constant()->done_reading();
    --held_.at(operand).reads_left;
    release_if_unneeded(operand);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const auto found = held_.find(node.results()[i]);
    if (found == held_.end() || found->second.tensor) continue;
    found->second.tensor = results[i];
    found->second.derivation = derivation;
  }
}

void Evaluator::release_if_unneeded(Value value) {
  if (const Held& held = held_.at(value); held.reads_left + held.takes_left == 0) held_.erase(value);
}

Evaluator::Result Evaluator::take(Value value) {
  if (!is_ready(value)) derive(value);
  Held& held = held_.at(value);
  Result result{held.tensor ? *held.tensor : *value.constant(), std::move(held.derivation)};
  if (!result.derivation) result.derivation = std::make_shared<Derivation>(Derivation{{}, {{value, result.tensor}}});
  --held.takes_left;
  release_if_unneeded(value);
  return result;
}

void Evaluator::replace(Value value, const HostTensor& tensor) {
  if (const auto found = held_.find(value); found != held_.end()) found->second.tensor = tensor;
}

}  // namespace taper::inspect
