#include "taper/reference/caller.h"

namespace taper::reference {

Caller::Results Caller::call(Tensors inputs, const Observer& observer) {
  const size_t user_inputs = inputs.size(), user_outputs = method_.user_output_count();
  inputs.insert(inputs.end(), states_.begin(), states_.end());
  ir::SizeBindings sizes;
  Results results{interpret(graph_, inputs, sizes, observer)};
  size_t next = user_outputs;
  for (const size_t input : method_.mutated) {
    const HostTensor& written = results.outputs[next++];
    if (input < user_inputs)
      results.updated_inputs.emplace_back(input, written);
    else
      states_[input - user_inputs] = written;
  }
  results.outputs.resize(user_outputs);
  return results;
}

void Caller::reset_state() {
  states_.clear();
  for (const ir::State& state : method_.states) states_.push_back(state.initial);
}

}  // namespace taper::reference
