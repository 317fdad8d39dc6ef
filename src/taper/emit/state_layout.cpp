#include "taper/emit/state_layout.h"

#include "taper/emit/weight_pool.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::emit {

StateLayout::StateLayout(std::span<const LoweredMethod> methods) {
  for (const LoweredMethod& lowered : methods) {
    const std::string& method = lowered.method.name;
    for (const ir::State& state : lowered.method.states) {
      const HostTensor& initial = state.initial;
      const auto [place, is_new] = entries_.try_emplace(state.name, Entry{bytes_, initial, method});
      if (is_new) bytes_ += align_up(initial.bytes().size(), buffer_alignment);
      const Entry& first = place->second;
      require(
          first.initial.dtype() == initial.dtype() && first.initial.shape() == initial.shape(),
          "methods share the buffer '{}', but it is {}{} in '{}' and {}{} in '{}'; rename one if they are not meant "
          "to share it",
          state.name, first.initial.dtype(), first.initial.shape(), first.method, initial.dtype(), initial.shape(),
          method);
      require(same_bytes(SharedBytes::of(first.initial), SharedBytes::of(initial)),
              "methods share the buffer '{}', but it starts with other values in '{}' than in '{}'; export both from "
              "the same state",
              state.name, method, first.method);
    }
  }
}

}  // namespace taper::emit
