#include "taper/quantize/rebuilder.h"

#include "taper/ir/copy.h"

namespace taper::quantize {

using ir::Value;

Rebuilder::Rebuilder(const ir::Graph& original)
    : original_(original), graph_(original.make_subgraph()), builder_(*graph_) {
  for (const Value input : original.inputs())
    graph_->copy_identity(values_[input] = graph_->add_input(input.type()), input);
}

Value Rebuilder::operator[](Value original) {
  Value& value = values_[original];
  if (!value) graph_->copy_identity(value = graph_->add_constant(*original.constant()), original);
  return value;
}

ir::Arguments Rebuilder::arguments_of(const ir::Node& node, const Substitute& substitute) {
  ir::Arguments arguments = node.arguments();
  for (ir::Argument& argument : arguments) {
    if (const auto* body = argument.get<ir::Subgraph>()) argument = ir::clone(**body);
    for (Value& value : argument.values()) {
      if (value) value = substitute(value);
    }
  }
  return arguments;
}

void Rebuilder::copy(const ir::Node& node) {
  copy(node, arguments_of(node, [&](Value operand) { return (*this)[operand]; }));
}

void Rebuilder::copy(const ir::Node& node, ir::Arguments arguments) {
  builder_.append();
  const ir::Node& added = graph_->draft_copy(node, std::move(arguments));
  graph_->insert(added, graph_->exit());
  for (size_t i = 0; i < node.results().size(); ++i) values_[node.results()[i]] = added.results()[i];
}

void Rebuilder::redirect(Value original, Value value) {
  graph_->add_origins(value, original.origins());
  values_[original] = value;
}

void Rebuilder::replace(const ir::Node& node, Value result) {
  graph_->add_covers(*result.producer(), node.covers());
  redirect(node.result(), result);
}

ir::Subgraph Rebuilder::finish() {
  builder_.append();
  ir::Values outputs;
  for (const Value output : original_.outputs()) outputs.push_back((*this)[output]);
  graph_->set_outputs(outputs);
  return graph_;
}

}  // namespace taper::quantize
