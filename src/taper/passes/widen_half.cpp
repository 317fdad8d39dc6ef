#include "taper/ir/builder.h"
#include "taper/ops/core/attention.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/matrix.h"
#include "taper/passes/general.h"
#include "taper/passes/match.h"
#include "taper/passes/rewrite.h"

namespace taper::passes {
namespace {

/// PyTorch also sums these in float32 and rounds once, so the results are the same.
Values widen(const Node& root) {
  const bool is_product = root.is(convolution) || root.is(linear) || root.is(matmul) || root.is(attention);
  if (!is_product || !is_half(root.result().dtype())) return {};
  Arguments arguments = root.arguments();
  for (Argument& argument : arguments) {
    for (Value& value : argument.values()) value = to_compute(value);
  }
  Types types = root.op().infer(arguments);
  const Values results = Builder::current().add(root.op(), std::move(arguments), std::move(types));
  return {cast({results.front(), root.result().dtype()})};
}

}  // namespace

Pass widen_half() {
  return pattern_pass("widen-half", "Gives half-precision products float32 operands, which the tuned kernels take",
                      {widen});
}

}  // namespace taper::passes
