#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

// These have no kernel: the emitter and the reference interpreter each know them.

/// Runs one of two graphs on the operands. The predicate is one bool.
struct Cond {
  Value predicate;
  Subgraph if_true, if_false;
  Values operands;
  TAPER_ARGUMENTS(predicate, if_true, if_false, operands)
};
extern const Op<Cond, Values> cond;

/// Both graphs take the carried values, then the extra ones. While `condition` gives true, as one bool, the carried
/// values become what `body` gives. Their types do not change.
struct WhileLoop {
  Subgraph condition, body;
  Values carried, extra;
  TAPER_ARGUMENTS(condition, body, carried, extra)
};
extern const Op<WhileLoop, Values> while_loop;

/// A part of the graph that a back end runs. `index` counts the method's partitions.
struct CallPartition {
  int64_t index;
  Subgraph body;
  Values inputs;
  TAPER_ARGUMENTS(index, body, inputs)
};
extern const Op<CallPartition, Values> call_partition;

/// Defines `size` as the value of a 0-d int64 tensor, and gives that tensor.
struct ReadSize {
  Value input;
  Dim size;
  TAPER_ARGUMENTS(input, size)
};
extern const Op<ReadSize> read_size;

/// Stops the run with `message` unless the one bool in `holds` is true. Stock ExecuTorch has no way to, so files for
/// it leave these out.
struct Check {
  Value holds;
  std::string message;
  TAPER_ARGUMENTS(holds, message)
};
extern const Op<Check, Values> check_that;

}  // namespace taper::ops
