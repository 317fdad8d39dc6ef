#include "taper/ir/copy.h"

#include "taper/support/error.h"

namespace taper::ir {

void Copier::add_input(Value original) {
  const Value input = target_.add_input(original.type());
  target_.copy_identity(input, original);
  copies_[original] = input;
}

void Copier::add_node(const Node& original) {
  Arguments arguments = original.arguments();
  for (Argument& argument : arguments) {
    if (const auto* body = argument.get<Subgraph>()) argument = clone(**body);
    for (Value& value : argument.values()) {
      if (value) value = (*this)[value];
    }
  }
  const Node& copy = target_.draft_copy(original, std::move(arguments));
  target_.insert(copy, target_.exit());
  for (size_t i = 0; i < copy.results().size(); ++i) copies_[original.results()[i]] = copy.results()[i];
}

Value Copier::operator[](Value original) {
  if (const auto found = copies_.find(original); found != copies_.end()) return found->second;
  require(original.constant(), "a node is copied before its operand");
  const Value constant = target_.add_constant(*original.constant());
  target_.copy_identity(constant, original);
  return copies_[original] = constant;
}

Subgraph clone(const Graph& graph) {
  Subgraph copy = graph.make_subgraph();
  Copier copier(*copy);
  for (const Value input : graph.inputs()) copier.add_input(input);
  for (const Node& node : graph) copier.add_node(node);
  Values outputs;
  for (const Value output : graph.outputs()) outputs.push_back(copier[output]);
  copy->set_outputs(outputs);
  return copy;
}

}  // namespace taper::ir
