#pragma once

#include "taper/inspect/evaluator.h"
#include "taper/inspect/gap/gap.h"
#include "taper/inspect/source_index.h"

namespace taper::inspect {

/// The relative L2 error that rounding in this dtype leaves in a well-conditioned operator, with room to spare.
double rounding_tolerance(DType dtype);

/// Tells a fault from rounding and from the noise of quantization.
///
/// An error within the dtype's tolerance is rounding. For a larger one, the reference repeats the same work with its
/// operands jittered by a rounding's worth and quantized as the program's are. The error is a fault if it is far beyond
/// what that does. Cancellation, ties, steps and saturation thus need no rules of their own.
class Judge {
 public:
  struct Verdict {
    bool is_fault = false;
    /// The relative L2 error that would still have passed, as far as it had to be measured.
    double allowed = 0;
  };

  /// Both must outlive it.
  Judge(const SourceIndex& index, const MethodDebug& debug);

  /// `expected` is the reference's result for `value` from the inputs that the program had, and `own` the gap to it.
  Verdict judge(ir::Value value, const Evaluator::Result& expected, const Gap& own) const;

 private:
  class Trial;

  const SourceIndex& index_;
  const MethodDebug& debug_;
  std::unordered_map<ir::Value, Grid> grids_;
};

}  // namespace taper::inspect
