#pragma once

#include <deque>

#include "taper/ir/graph.h"
#include "taper/support/host_tensor.h"

namespace taper::ir {

/// A buffer that the model writes. It keeps its value between calls, and methods share it by name.
struct State {
  std::string name;
  HostTensor initial;
};

/// A condition on the input sizes, besides their ranges, that the export relied on.
struct Guard {
  Dim holds;  ///< Not zero when it does.
  std::string text;
};

/// One exported function. Its graph is functional: what the model writes in place leaves as an extra output.
///
///     graph inputs:  the user's inputs, then one for each state
///     graph outputs: the user's outputs, then the new value of each input in `mutated`
struct Method {
  std::string name = "forward";
  Subgraph graph = std::make_shared<Graph>();
  std::vector<State> states;
  /// Indices of graph inputs.
  std::vector<size_t> mutated;
  std::vector<Guard> guards;
  /// PyTorch's descriptions of how the inputs and the outputs nest.
  std::string input_tree, output_tree;
  /// What those leave out: see `Signature::leaves` in formats/pte/signature.fbs.
  std::string leaves;
  /// What provenance points to. Copies of the method share it.
  std::shared_ptr<std::deque<SourceNode>> sources = std::make_shared<std::deque<SourceNode>>();

  size_t user_input_count() const { return graph->inputs().size() - states.size(); }
  size_t user_output_count() const { return graph->outputs().size() - mutated.size(); }
};

}  // namespace taper::ir
