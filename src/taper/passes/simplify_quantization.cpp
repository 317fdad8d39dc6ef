// Brings quantized graphs to the form that back ends fuse: dequantize, one operator, perhaps a clamp, quantize.
// Quantizing again on the same grid changes nothing, which is what lets these rules keep every integer.

#include "taper/ir/builder.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/quantization.h"
#include "taper/ops/neighbours.h"
#include "taper/passes/general.h"
#include "taper/passes/isolate_moves.h"
#include "taper/passes/match.h"
#include "taper/passes/rewrite.h"

namespace taper::passes {
namespace {

/// `node`'s operator again, with another first operand.
Value reapplied(const Node& node, Value input) {
  Arguments arguments = node.arguments();
  arguments.front() = input;
  const Types types = node.op().infer(arguments);
  return Builder::current().add(node.op(), std::move(arguments), types).front();
}

bool is_move(const Node* node) { return node != nullptr && (node->is(view) || node->is(permute)); }
Value first_operand(const Node* node) { return node->inputs().front(); }

bool is_dequantized_weight(Value value) { return is_dequantized(value) && first_operand(value.producer()).constant(); }

bool is_quantized_layer(const Node* node) {
  return node != nullptr && (node->is(convolution) || node->is(linear)) && is_dequantized_weight(node->inputs()[1]);
}

/// Where `axis` of the input of a view or a permute ends up, if it stays whole.
std::optional<int64_t> moved_axis(const Node& move, int64_t axis) {
  if (const auto args = move.as(permute)) return inverse_permutation(args->axes)[axis];
  const Dims &from = first_operand(&move).shape(), &to = move.result().shape();
  for (int64_t i = 0; i < std::ssize(to); ++i) {
    if (to[i] == from[axis] && product(sub_shape(to, 0, i)) == product(sub_shape(from, 0, axis))) return i;
  }
  return std::nullopt;
}

Values move_the_integers_of_a_weight(const Node& root) {
  if (!is_move(&root) || !is_dequantized_weight(first_operand(&root))) return {};
  if (auto weight = produced_by(first_operand(&root), dequantize_per_tensor)) {
    weight->input = reapplied(root, weight->input);
    return {dequantize_per_tensor(*weight)};
  }
  auto weight = produced_by(first_operand(&root), dequantize_per_channel);
  const std::optional<int64_t> axis = weight ? moved_axis(root, weight->axis) : std::nullopt;
  if (!axis) return {};
  weight->input = reapplied(root, weight->input);
  weight->axis = *axis;
  return {dequantize_per_channel(*weight)};
}

/// A decomposition repeats the weight for each batch where it cannot flatten the input.
Values product_to_linear(const Node& root) {
  const auto args = root.as(matmul);
  if (!args) return {};
  const auto repeated = produced_by(args->b, expand);
  const Value weight = repeated ? repeated->input : args->b;
  const Dims matrix{args->b.dim(-2), args->b.dim(-1)};
  if (!is_dequantized_weight(weight) ||
      weight.shape() != joined(Dims(std::max<int64_t>(weight.rank() - 2, 0), 1), matrix) ||
      root.result().shape() != with_size(args->a.shape(), args->a.rank() - 1, matrix[1])) {
    return {};
  }
  return {linear({args->a, transpose(view({weight, matrix}), 0, 1), {}})};
}

Values take_in_quantized_bias(const Node& root) {
  const auto sum = root.as(add);
  const auto layer = sum ? only_from(sum->a, linear) : std::nullopt;
  if (!layer || layer->bias || !is_dequantized_weight(sum->b) || sum->b.shape() != Dims{layer->weight.dim(0)})
    return {};
  return {linear({layer->input, layer->weight, sum->b})};
}

/// Looks up the rows first, so that the whole table is not dequantized at each call.
Values embed_integers(const Node& root) {
  const auto args = root.as(embedding);
  const auto table = args ? produced_by(args->weight, dequantize_per_channel) : std::nullopt;
  if (!table || table->axis != 0 || table->dtype != DType::i8 || !is_dequantized_weight(args->weight) ||
      uniform_value(table->zero_points) != 0) {
    return {};
  }
  return {embedding_int8({table->input, unsqueeze(cast({table->scales, DType::f32}), 1), args->indices})};
}

/// Quantize after dequantize goes. Quantizing is monotonic, so before a clamp it may go too.
Values drop_second_rounding(const Node& root) {
  const auto outer = root.as(quantize_per_tensor);
  if (!outer) return {};
  const Node* limit =
      is_clamp(outer->input.producer()) && outer->input.has_one_use() ? outer->input.producer() : nullptr;
  const Value real = limit != nullptr ? first_operand(limit) : outer->input;
  const auto middle = produced_by(real, dequantize_per_tensor);
  const auto inner = middle ? produced_by(middle->input, quantize_per_tensor) : std::nullopt;
  if (!inner || !same_grid(*outer, *middle) || !same_grid(*outer, *inner)) return {};
  if (limit == nullptr) return {middle->input};
  if (!real.has_one_use() || !middle->input.has_one_use() || !is_quantized_layer(inner->input.producer())) return {};
  return {reapplied(root, reapplied(*limit, inner->input))};
}

}  // namespace

Pass simplify_quantization() {
  return {"simplify-quantization", "Puts each quantized layer right between its dequantize and quantize nodes",
          [](Graph& graph, PassContext& context) {
            constexpr Isolation layers{[](const Node& node) { return is_move(&node); },
                                       [](const Node& node) { return is_quantized_layer(&node); }};
            bool changed = rewrite(graph,
                                   {move_the_integers_of_a_weight, product_to_linear, take_in_quantized_bias,
                                    embed_integers, drop_second_rounding},
                                   context);
            changed |= isolate_leading_moves(graph, layers);
            return isolate_trailing_moves(graph, layers) || changed;
          }};
}

}  // namespace taper::passes
