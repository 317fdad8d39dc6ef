#pragma once

#include <string>
#include <vector>

#include "taper/session/session.h"

namespace taper::inspect {

/// What happened in one call. Times are in nanoseconds.
struct Trace {
  /// An instruction, or a step inside a delegate's instruction.
  struct Event {
    uint32_t instruction = 0;
    uint64_t start = 0, end = 0;
    /// Empty unless it is a step.
    std::string kernel;
    /// The debug ids of a step's nodes.
    std::vector<uint32_t> nodes;
    uint64_t flops = 0;
    /// An accelerator's own count, or 0. Steps that have one share their instruction's time in proportion to it.
    uint64_t cycles = 0;
  };

  /// The tensors that an instruction left, or with an id, one value inside its delegate.
  struct Values {
    uint32_t instruction = 0;
    std::optional<uint32_t> id;
    std::vector<HostTensor> tensors;
  };

  uint64_t start = 0, end = 0;
  /// In the order that they ended.
  std::vector<Event> events;
  /// Only on request. A kernel leaves its results, and a delegate all its tensor arguments, the results last.
  std::vector<Values> values;
  /// Only on request: the updated inputs, then the outputs.
  std::vector<HostTensor> outputs;
};

/// Calls the method once. It reuses the memory of `trace`, so tracing allocates nothing after the first call.
/// The results last until the session is next used.
const session::Results& trace_call(session::Session& session, const session::MethodInfo& method,
                                   std::span<const HostTensor> inputs, bool with_values, Trace& trace);

}  // namespace taper::inspect
