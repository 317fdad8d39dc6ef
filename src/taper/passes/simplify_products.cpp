#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/quantization.h"
#include "taper/passes/general.h"
#include "taper/passes/match.h"
#include "taper/passes/rewrite.h"

namespace taper::passes {
namespace {

Values matmul_to_linear(const Node& root) {
  const auto args = root.as(matmul);
  if (!args || args->b.rank() != 2) return {};
  const auto transposed = produced_by(args->b, permute);
  if (transposed && transposed->axes == Ints{1, 0}) return {linear({args->a, transposed->input, {}})};
  return args->b.constant() ? Values{linear({args->a, transpose(args->b, 0, 1), {}})} : Values();
}

// A decomposed archive flattens the batch axes around each product. The next two take that back.

Values unflatten_linear(const Node& root) {
  const auto outer = root.as(view);
  const auto layer = outer ? only_from(outer->input, linear) : std::nullopt;
  const auto inner = layer ? produced_by(layer->input, view) : std::nullopt;
  if (!inner || outer->shape.empty() || outer->shape.back() != layer->weight.dim(0)) return {};
  // A quantized archive's views get clusters of their own instead, so that each can be skipped by itself.
  if (produced_by(inner->input, dequantize_per_tensor)) return {};
  if (inner->input.shape() != with_size(outer->shape, std::ssize(outer->shape) - 1, layer->weight.dim(1))) return {};
  return {linear({inner->input, layer->weight, layer->bias})};
}

Values unflatten_matmul(const Node& root) {
  const auto outer = root.as(view);
  const auto product = outer ? only_from(outer->input, matmul) : std::nullopt;
  if (!product || product->a.rank() != 3 || product->b.rank() != 3 || product->a.dim(0) != product->b.dim(0)) return {};
  const int64_t rank = root.result().rank();
  if (rank <= 3 || sub_shape(outer->shape, rank - 2, rank) != sub_shape(outer->input.shape(), 1, 3)) return {};
  if (!produced_by(product->a, view) && !produced_by(product->b, view)) return {};
  const auto batched = [&](Value x) {
    return view({x, joined(sub_shape(outer->shape, 0, rank - 2), {x.dim(1), x.dim(2)})});
  };
  return {matmul({batched(product->a), batched(product->b)})};
}

}  // namespace

Pass simplify_products() {
  return pattern_pass("simplify-products",
                      "Turns a product with a weight into a linear layer, and drops views around products",
                      {matmul_to_linear, unflatten_linear, unflatten_matmul});
}

}  // namespace taper::passes
