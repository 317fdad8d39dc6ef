#pragma once

// Runs graphs on the plain kernels. It folds constants, and is the reference that compiled files are checked against.

#include <functional>

#include "taper/ir/graph.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/support/host_tensor.h"

namespace taper::reference {

using Tensors = std::vector<HostTensor>;

/// Told of each node of the outermost graph, with its inputs and its results.
using Observer = std::function<void(const ir::Node& node, const Tensors& inputs, const Tensors& results)>;

/// Runs one node. `inputs` match `node.inputs()`. A size that the node defines is added to `sizes`.
Tensors evaluate(const ir::Node& node, const Tensors& inputs, ir::SizeBindings& sizes);

/// Refuses inputs that the graph does not take, and adds their shapes to `sizes`.
void bind_inputs(const ir::Graph& graph, const Tensors& inputs, ir::SizeBindings& sizes);

/// Runs a graph, holding each value only until its last use. The inputs' shapes add to `sizes`.
Tensors interpret(const ir::Graph& graph, const Tensors& inputs, ir::SizeBindings& sizes,
                  const Observer& observer = {});
Tensors interpret(const ir::Graph& graph, const Tensors& inputs);

}  // namespace taper::reference
