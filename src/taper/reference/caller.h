#pragma once

#include "taper/ir/method.h"
#include "taper/reference/interpreter.h"

namespace taper::reference {

/// Calls a method again and again on the plain kernels, and carries its state from each call to the next.
class Caller {
 public:
  struct Results {
    /// The user's outputs.
    Tensors outputs;
    /// The index and the new value of each of the user's inputs that the method changes.
    std::vector<std::pair<size_t, HostTensor>> updated_inputs;
  };

  /// `graph` is the method's own, or a rewritten copy. Both must outlive the caller.
  Caller(const ir::Method& method, const ir::Graph& graph) : method_(method), graph_(graph) { reset_state(); }

  /// `inputs` are the user's.
  Results call(Tensors inputs, const Observer& observer = {});
  void reset_state();

 private:
  const ir::Method& method_;
  const ir::Graph& graph_;
  Tensors states_;
};

}  // namespace taper::reference
