#include "taper/reference/interpreter.h"

#include <algorithm>
#include <unordered_map>

#include "taper/base/limits.h"
#include "taper/ir/builder.h"
#include "taper/ops/core/control.h"
#include "taper/ops/core/movement.h"
#include "taper/reference/kernel_call.h"

namespace taper::reference {
namespace {

using ir::Node;
using ir::SizeBindings;
using ir::Value;

bool is_true(const HostTensor& tensor) { return tensor.at<bool>(0); }

Tensors run_graph(const ir::Graph& graph, const Tensors& inputs, SizeBindings& sizes, const Observer& observer = {}) {
  struct Live {
    HostTensor tensor;
    size_t uses_left;
  };
  std::unordered_map<Value, Live> live;
  const auto define = [&](const ir::Values& values, const Tensors& tensors) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (!values[i].uses().empty()) live[values[i]] = {tensors[i], values[i].uses().size()};
    }
  };
  const auto take_inputs = [&](const Node& node) {
    Tensors tensors;
    for (const Value input : node.inputs()) {
      tensors.push_back(input.constant() != nullptr ? *input.constant() : live.at(input).tensor);
      if (input.constant() == nullptr && --live.at(input).uses_left == 0) live.erase(input);
    }
    return tensors;
  };

  define(graph.inputs(), inputs);
  for (const Node& node : graph) {
    const Tensors operands = take_inputs(node);
    Tensors results;
    try {
      results = evaluate(node, operands, sizes);
    } catch (const Error& error) {
      if (node.covers().empty() || !node.subgraphs().empty()) throw;
      refuse("{}: {}", node, error.what());
    }
    if (observer) observer(node, operands, results);
    for (const HostTensor& operand : operands) operand.done_reading();
    define(node.results(), results);
  }
  return take_inputs(graph.exit());
}

/// Counts a loop's iterations together with those of the loops around it and inside it.
class Iterations {
 public:
  Iterations() {
    if (depth++ == 0) count = 0;
  }
  Iterations(const Iterations&) = delete;
  Iterations& operator=(const Iterations&) = delete;
  ~Iterations() { --depth; }

  static void add_one() {
    require(++count <= limits::reference_iterations, "a loop has not ended after the limit of {} iterations",
            limits::reference_iterations);
  }

 private:
  static inline thread_local int depth = 0;
  static inline thread_local uint64_t count = 0;
};

Tensors run_loop(const ops::WhileLoop& loop, Tensors state, SizeBindings& sizes) {
  const Iterations counted_together;
  while (is_true(run_graph(*loop.condition, state, sizes).front())) {
    Iterations::add_one();
    const Tensors carried = run_graph(*loop.body, state, sizes);
    std::copy(carried.begin(), carried.end(), state.begin());
  }
  state.resize(loop.carried.size());
  return state;
}

Tensors run_decomposition(const Node& node, const Tensors& inputs, SizeBindings& sizes) {
  ir::Graph graph;
  ir::Arguments arguments = node.arguments();
  for (ir::Argument& argument : arguments) {
    for (Value& value : argument.values()) {
      if (value) value = graph.add_input(value.type());
    }
  }
  ir::Builder builder(graph);
  const ir::Values results = node.op().decompose(arguments);
  require(!results.empty(), "{} has neither a kernel nor a decomposition", node.op().name());
  builder.append();
  graph.set_outputs(results);
  return run_graph(graph, inputs, sizes);
}

void bind_defined_size(const Node& node, const HostTensor& result, SizeBindings& sizes) {
  const auto size = node.arguments().back().as<ir::Dim>();
  const ir::Dims& shape = node.result().shape();
  const auto axis = std::find(shape.begin(), shape.end(), size);
  sizes.bind(*size.as_symbol(),
             axis != shape.end() ? result.shape()[static_cast<int>(axis - shape.begin())] : result.at<int64_t>(0));
}

}  // namespace

Tensors evaluate(const Node& node, const Tensors& inputs, SizeBindings& sizes) {
  if (node.is(ops::view)) return {inputs.front().reshaped(sizes.evaluate(node.result().shape()))};
  if (const auto branch = node.as(ops::cond)) {
    return run_graph(is_true(inputs.front()) ? *branch->if_true : *branch->if_false, {inputs.begin() + 1, inputs.end()},
                     sizes);
  }
  if (const auto loop = node.as(ops::while_loop)) return run_loop(*loop, inputs, sizes);
  if (const auto call = node.as(ops::call_partition)) return run_graph(*call->body, inputs, sizes);
  if (const auto assertion = node.as(ops::check_that)) {
    require(is_true(inputs.front()), "{}", assertion->message);
    return {};
  }
  if (node.op().kernel().empty() && !node.is(ops::read_size)) return run_decomposition(node, inputs, sizes);

  Tensors results = node.is(ops::read_size) ? inputs : call_kernel(node, inputs, sizes);
  if (node.op().traits().defines_size) bind_defined_size(node, results.front(), sizes);
  return results;
}

void bind_inputs(const ir::Graph& graph, const Tensors& inputs, SizeBindings& sizes) {
  require(inputs.size() == graph.inputs().size(), "expected {} inputs, got {}", graph.inputs().size(), inputs.size());
  ir::Dims dims;
  std::vector<int64_t> given;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value input = graph.inputs()[i];
    require(inputs[i].dtype() == input.dtype() && inputs[i].shape().rank() == input.rank(),
            "expected input {} to be {}, got {}{}", i, input.type(), inputs[i].dtype(), inputs[i].shape());
    dims.insert(dims.end(), input.shape().begin(), input.shape().end());
    given.insert(given.end(), inputs[i].shape().begin(), inputs[i].shape().end());
  }
  sizes.solve(dims, given);
}

Tensors interpret(const ir::Graph& graph, const Tensors& inputs, SizeBindings& sizes, const Observer& observer) {
  bind_inputs(graph, inputs, sizes);
  return run_graph(graph, inputs, sizes, observer);
}

Tensors interpret(const ir::Graph& graph, const Tensors& inputs) {
  SizeBindings sizes;
  return interpret(graph, inputs, sizes);
}

}  // namespace taper::reference
