#pragma once

#include "taper/inspect/comparison.h"
#include "taper/inspect/subject.h"

namespace taper::inspect {

/// The inputs of consecutive calls. State carries over from each to the next.
using Calls = std::vector<std::vector<HostTensor>>;

/// What to compare.
struct Inquiry {
  /// As imported, before any pass.
  const ir::Method& source;
  /// Of the subject. If it is empty, only the outputs are paired.
  const MethodDebug& debug;
  const Calls& calls;
  /// False saves one run of the reference, and leaves each row's `accumulated` empty.
  bool accumulates = true;
};

/// Runs the reference in step with the subject, so that memory holds only the live values of each.
Comparison compare(const Inquiry& inquiry, Subject& subject);

/// Compares the program as it ships, and adds the values that only `unfused`, the same file loaded with fusion off,
/// shows. The shipped program decides whether there is a fault; the other may narrow down where.
Comparison compare(const Inquiry& inquiry, Subject& shipped, Subject& unfused);

}  // namespace taper::inspect
