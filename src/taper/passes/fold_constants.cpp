#include "taper/passes/fold_constants.h"

#include "taper/base/limits.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/core/quantization.h"
#include "taper/passes/general.h"
#include "taper/passes/rewrite.h"
#include "taper/reference/interpreter.h"

namespace taper::passes {
namespace {

bool is_foldable(const ir::Node& node) {
  int64_t growth = 0;
  for (const ir::Value input : node.inputs()) {
    if (input.constant() == nullptr) return false;
    growth -= input.constant()->numel();
  }
  for (const ir::Value result : node.results()) {
    if (!is_static(result.shape())) return false;
    growth += std::min(result.numel().value(), INT64_MAX / 1024);
  }
  // A quantized weight stays quantized, and a loop may not end.
  return growth <= limits::folded_elements && !node.op().traits().has_effect && !ops::is_dequantize(node.op()) &&
         !ops::is_quantized_embedding(node.op()) && node.symbols().empty() && node.subgraphs().empty();
}

/// A result with no elements is known whatever the inputs are. Not every runtime's kernels can make one.
ir::Values fold_empty(const ir::Node& node) {
  if (node.results().size() != 1 || node.op().traits().has_effect) return {};
  const ir::Type& type = node.result().type();
  if (!is_static(type.shape) || product(type.shape) != 0) return {};
  return {ops::constant(HostTensor::allocate(type.dtype, static_shape(type.shape)))};
}

}  // namespace

ir::Values fold_node(const ir::Node& node) {
  if (!is_foldable(node)) return {};
  reference::Tensors inputs;
  for (const ir::Value input : node.inputs()) inputs.push_back(*input.constant());
  ir::Values constants;
  try {
    ir::SizeBindings no_sizes;
    for (const HostTensor& result : reference::evaluate(node, inputs, no_sizes))
      constants.push_back(ops::constant(result));
  } catch (const Error&) {
    return {};  // Such as an index out of range. It is an error only if the node ever runs.
  }
  for (const HostTensor& input : inputs) input.done_reading();
  return constants;
}

Pass fold_constants() {
  return pattern_pass("fold-constants", "Computes what depends only on weights and constants", {fold_node, fold_empty});
}

}  // namespace taper::passes
