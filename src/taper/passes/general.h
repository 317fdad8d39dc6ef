#pragma once

#include <vector>

#include "taper/passes/pass.h"

namespace taper::passes {

// Each is defined in the file of its name.
Pass remove_dead_code();
Pass simplify_views();
Pass simplify_arithmetic();
Pass simplify_products();
Pass simplify_quantization();
Pass fold_constants();
Pass merge_common_subexpressions();
Pass recognize_norms();
Pass recognize_activations();
Pass recognize_attention();
Pass simplify_attention();
Pass fold_batch_norm();
/// An edge pass, for back ends that compute in float32 only.
Pass widen_half();
/// An edge pass, for back ends that take weights computed at run time.
Pass fold_gates();

/// The passes that tidy a graph and never undo a decomposition.
std::vector<Pass> cleanup_passes();
/// The passes that every target gets, in order.
std::vector<Pass> general_passes();

}  // namespace taper::passes
