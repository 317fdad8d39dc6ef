#include "taper/import/higher_order.h"

#include "taper/ir/builder.h"
#include "taper/ops/core/control.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/operand.h"

namespace taper::import {
namespace {

using ir::Value;
using ir::Values;

const ExportedArgument& input_at(const ExportedNode& node, size_t index) {
  require(index < node.inputs.size(), "expected at least {} arguments, got {}", index + 1, node.inputs.size());
  return node.inputs[index];
}

Values tensors_at(Scope& scope, const ExportedNode& node, size_t index) {
  Values values;
  for (const ExportedArgument& item : flattened({input_at(node, index)})) values.push_back(scope.tensor(item));
  return values;
}

Values concatenated(Values front, std::span<const Value> back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Variables variables_for(std::span<const Value> values) {
  Variables variables;
  for (const Value value : values) variables.push_back(std::make_shared<Variable>(value));
  return variables;
}

/// Imports an archive's graph into the innermost builder's, and gives its outputs.
Variables inline_graph(const ExportedArgument& argument, const Variables& inputs, Numbers& numbers, Findings& findings,
                       const ir::SourceNode& source) {
  require(argument.graph, "expected a graph");
  const ExportedGraph& graph = *argument.graph;
  require(graph.inputs.size() == inputs.size(), "a subgraph takes {} inputs, but gets {}", graph.inputs.size(),
          inputs.size());
  Scope inner(graph, numbers, findings);
  for (size_t i = 0; i < inputs.size(); ++i) inner.bind(graph.inputs[i], inputs[i]);
  ir::Builder& builder = ir::Builder::current();
  builder.append(&source);
  import_nodes(inner, builder.graph());
  Variables outputs;
  for (const ExportedArgument& output : flattened(graph.outputs)) outputs.push_back(inner.variable(output));
  return outputs;
}

/// What is passed to a subgraph of `operands`. Constants are not: the subgraph holds them itself, so that a back end
/// sees its weights as weights.
Values passed(Values operands) {
  std::erase_if(operands, [](Value operand) { return operand.constant() != nullptr; });
  return operands;
}

/// Builds one subgraph of a control-flow node.
class Body {
 public:
  Body(Scope& outer, const ir::SourceNode& source)
      : graph_(ir::Builder::current().graph().make_subgraph()),
        builder_(*graph_),
        numbers_(outer.numbers()),
        findings_(outer.findings()),
        source_(source) {}

  /// Adds an input for each value.
  Values take(const Values& values) {
    Values inputs;
    for (const Value value : values) inputs.push_back(graph_->add_input(value.type()));
    return inputs;
  }

  /// Adds an input for each value that is `passed`.
  Values capture(const Values& values) {
    Values inner;
    for (const Value value : values) {
      inner.push_back(value.constant() ? graph_->add_constant(*value.constant(), value.name()) : take({value}).front());
    }
    return inner;
  }

  Values call(const ExportedArgument& graph, const Values& arguments) {
    const Variables inputs = variables_for(arguments);
    Values results;
    for (const VariablePtr& output : inline_graph(graph, inputs, numbers_, findings_, source_))
      results.push_back(output->read());
    for (const VariablePtr& input : inputs) require(!input->was_written(), "a subgraph writes to its input in place");
    return results;
  }

  ir::Subgraph finish(const Values& outputs) {
    builder_.append(&source_);
    graph_->set_outputs(outputs);
    return graph_;
  }

 private:
  ir::Subgraph graph_;
  ir::Builder builder_;
  Numbers numbers_;
  Findings& findings_;
  const ir::SourceNode& source_;
};

ir::Subgraph subgraph_of(Scope& scope, const ExportedArgument& graph, const Values& carried, const Values& captured,
                         const ir::SourceNode& source) {
  Body body(scope, source);
  const Values taken = body.take(carried);
  return body.finish(body.call(graph, concatenated(taken, body.capture(captured))));
}

Variables import_cond(Scope& scope, const ExportedNode& node, const ir::SourceNode& source) {
  const Value predicate = ops::cast({scope.tensor(input_at(node, 0)), DType::boolean});
  const Values operands = tensors_at(scope, node, 3);
  return variables_for(ops::cond({predicate, subgraph_of(scope, node.inputs[1], {}, operands, source),
                                  subgraph_of(scope, node.inputs[2], {}, operands, source), passed(operands)}));
}

Variables import_while_loop(Scope& scope, const ExportedNode& node, const ir::SourceNode& source) {
  const Values carried = tensors_at(scope, node, 2);
  const Values extra = tensors_at(scope, node, 3);
  return variables_for(
      ops::while_loop({subgraph_of(scope, node.inputs[0], carried, extra, source),
                       subgraph_of(scope, node.inputs[1], carried, extra, source), carried, passed(extra)}));
}

/// A loop over the first axis of the `sliced` tensors. It carries a counter, the carries, and the stacked results.
Variables import_counted_loop(Scope& scope, const ExportedNode& node, const ir::SourceNode& source,
                              const Values& carries, const Values& sliced, const Values& extra) {
  using ops::operator+;
  require(!sliced.empty(), "expected a tensor to loop over");
  Values carried = concatenated({ops::full({{1}, 0, DType::i64})}, carries);
  const ExportedArguments outputs = flattened(node.outputs);
  for (size_t i = carries.size(); i < outputs.size(); ++i) {
    const std::optional<ir::Type> type = scope.recorded_type(outputs[i]);
    require(type, "the sizes of a loop's results must not depend on data");
    carried.push_back(ops::full({type->shape, 0, type->dtype}));
  }
  const Values captured = concatenated(sliced, extra);

  const auto condition = [&] {
    Body body(scope, source);
    const Value counter = body.take(carried).front();
    body.capture(captured);
    return body.finish({ops::compared(ops::lt, counter, sliced.front().dim(0))});
  };
  const auto step = [&] {
    Body body(scope, source);
    Values state = body.take(carried);
    Values operands = body.capture(captured);
    const Value counter = state.front();
    for (size_t i = 0; i < sliced.size(); ++i)
      operands[i] = ops::squeeze(ops::index_select({operands[i], 0, counter}), {0});
    const Values results = body.call(
        node.inputs.front(), concatenated({state.begin() + 1, state.begin() + 1 + std::ssize(carries)}, operands));
    require(results.size() + 1 == state.size(), "the loop's body gives {} results, not {}", results.size(),
            state.size() - 1);
    for (size_t i = 0; i < results.size(); ++i) {
      state[i + 1] = i < carries.size()
                         ? results[i]
                         : ops::index_put({state[i + 1], {counter}, ops::unsqueeze(results[i], 0), false});
    }
    state.front() = counter + 1;
    return body.finish(state);
  };
  const Values results = ops::while_loop({condition(), step(), carried, passed(captured)});
  return variables_for(std::span(results).subspan(1));
}

Variables import_map(Scope& scope, const ExportedNode& node, const ir::SourceNode& source) {
  const Values sliced = tensors_at(scope, node, 1);
  return import_counted_loop(scope, node, source, {}, sliced, tensors_at(scope, node, 2));
}

Variables import_scan(Scope& scope, const ExportedNode& node, const ir::SourceNode& source) {
  const Values carries = tensors_at(scope, node, 1);
  const Values sliced = tensors_at(scope, node, 2);
  return import_counted_loop(scope, node, source, carries, sliced, tensors_at(scope, node, 3));
}

/// A `with` block: the graph is argument `position`, and its inputs follow.
template <size_t position>
Variables import_block(Scope& scope, const ExportedNode& node, const ir::SourceNode& source) {
  Variables inputs;
  for (size_t i = position + 1; i < node.inputs.size(); ++i) inputs.push_back(scope.variable(node.inputs[i]));
  return inline_graph(input_at(node, position), inputs, scope.numbers(), scope.findings(), source);
}

Variables import_autocast(Scope& scope, const ExportedNode& node, const ir::SourceNode& source) {
  require(!input_at(node, 2).literal.as<bool>(),
          "the archive does not hold the casts of an autocast block; save the program after run_decompositions()");
  return import_block<4>(scope, node, source);
}

constexpr std::pair<std::string_view, HigherOrder> importers[] = {
    {"higher_order.cond", import_cond},
    {"higher_order.while_loop", import_while_loop},
    {"higher_order.map_impl", import_map},
    {"higher_order.scan", import_scan},
    {"higher_order.wrap_with_set_grad_enabled", import_block<1>},
    {"higher_order.wrap_with_autocast", import_autocast},
};

}  // namespace

HigherOrder find_higher_order(std::string_view target) {
  for (const auto& [name, importer] : importers) {
    if (name == target) return importer;
  }
  return nullptr;
}

}  // namespace taper::import
