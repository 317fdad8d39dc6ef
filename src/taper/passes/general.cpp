#include "taper/passes/general.h"

namespace taper::passes {

std::vector<Pass> cleanup_passes() {
  return {remove_dead_code(),    simplify_views(),        fold_constants(),
          simplify_arithmetic(), simplify_quantization(), merge_common_subexpressions()};
}

std::vector<Pass> general_passes() {
  std::vector<Pass> passes = cleanup_passes();
  // Before constants fold, or a transposed weight would be copied only to be transposed back.
  passes.insert(passes.begin() + 1, simplify_products());
  passes.insert(passes.end(), {recognize_norms(), recognize_activations(), recognize_attention(), simplify_attention(),
                               fold_batch_norm()});
  return passes;
}

}  // namespace taper::passes
