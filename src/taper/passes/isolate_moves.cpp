#include "taper/passes/isolate_moves.h"

#include <algorithm>

#include "taper/ops/core/activation.h"

namespace taper::passes {
namespace {

using ir::Node;
using ir::Value;

/// float32 holds every integer of the narrow types, so they survive a round trip.
bool is_narrow(const ops::PerTensor& grid) { return size_of(grid.dtype) <= 2; }

ops::PerTensor applied_to(Value value, ops::PerTensor grid) {
  grid.input = value;
  return grid;
}

ir::Values float_inputs(const Node& node) {
  ir::Values inputs = node.inputs();
  std::erase_if(inputs, [](Value input) { return !is_float(input.dtype()); });
  return inputs;
}

/// The grid from which all the node's float operands are dequantized, if there is one.
std::optional<ops::PerTensor> common_grid(const Node& node) {
  std::optional<ops::PerTensor> common;
  for (const Value input : float_inputs(node)) {
    const auto grid = produced_by(input, ops::dequantize_per_tensor);
    if (!grid || !same_grid(*grid, common.value_or(*grid))) return std::nullopt;
    common = grid;
  }
  return common;
}

/// The producer of a value that has one use.
const Node* only_from(Value value) { return value.has_one_use() ? value.producer() : nullptr; }

/// The node again, on another first operand, just before `place`.
Value repeat(ir::Graph& graph, const Node& node, Value input, const Node& place) {
  ir::Arguments arguments = node.arguments();
  arguments.front() = input;
  const ir::Types types = node.op().infer(arguments);
  const Node& copy = graph.draft(node.op(), std::move(arguments), types);
  graph.insert(copy, place);
  graph.add_covers(copy, node.covers());
  return copy.result();
}

class Trailing {
 public:
  Trailing(ir::Graph& graph, const Isolation& isolation, const ops::PerTensor& grid)
      : graph_(graph), isolation_(isolation), grid_(grid) {}

  /// Parts the moves that end in `value` from what is before them.
  bool isolate(Value value) {
    const Node* move = only_from(value);
    if (is_clamp(move)) move = hoist(*move);
    if (move == nullptr || !isolation_.is_move(*move)) return false;
    bool changed = false;
    for (size_t i = 0; i < float_inputs(*move).size(); ++i) {
      if (!comes_from_main(float_inputs(*move)[i])) continue;
      isolate(float_inputs(*move)[i]);  // That may replace the operand.
      insert_rounding(graph_, applied_to(float_inputs(*move)[i], grid_));
      changed = true;
    }
    return changed;
  }

 private:
  bool comes_from_main(Value value) const {
    const Node* node = only_from(value);
    return node != nullptr &&
           (isolation_.is_main(*node) || (is_clamp(node) && comes_from_main(node->inputs().front())));
  }

  /// Swaps a clamp with the move before it, if that follows a main operator. Gives the new move, or null.
  const Node* hoist(const Node& clamp) {
    const Node* move = only_from(clamp.inputs().front());
    if (move == nullptr || !isolation_.is_move(*move) || float_inputs(*move).size() != 1) return nullptr;
    const Value input = move->inputs().front();
    if (!comes_from_main(input)) return nullptr;
    const Value moved = repeat(graph_, *move, repeat(graph_, clamp, input, clamp), clamp);
    graph_.replace_uses(clamp.result(), moved);
    graph_.erase(clamp);
    graph_.erase(*move);
    return moved.producer();
  }

  ir::Graph& graph_;
  const Isolation& isolation_;
  ops::PerTensor grid_;
};

}  // namespace

bool is_clamp(const Node* node) { return node != nullptr && (node->is(ops::relu) || node->is(ops::clamp)); }

bool same_grid(ops::PerTensor a, const ops::PerTensor& b) {
  a.input = b.input;
  return is_narrow(a) && a.pack() == b.pack();
}

void insert_rounding(ir::Graph& graph, ops::PerTensor grid) {
  const Value real = grid.input;
  const Node& next = *real.producer()->next();
  const Node& quantize = graph.draft(ops::quantize_per_tensor, grid.pack(), {{grid.dtype, real.shape()}});
  grid.input = quantize.result();
  const Node& dequantize = graph.draft(ops::dequantize_per_tensor, grid.pack(), {real.type()});
  graph.replace_uses(real, dequantize.result());
  graph.insert(quantize, next);
  graph.insert(dequantize, next);
}

bool isolate_leading_moves(ir::Graph& graph, const Isolation& isolation) {
  const auto is_main = [&](const ir::Use& use) { return use.node != &graph.exit() && isolation.is_main(*use.node); };
  bool changed = false;
  for (const Node& node : graph) {
    const std::optional<ops::PerTensor> grid = isolation.is_move(node) ? common_grid(node) : std::nullopt;
    if (!grid || grid->input.constant() != nullptr || std::ranges::none_of(node.result().uses(), is_main)) continue;
    insert_rounding(graph, applied_to(node.result(), *grid));
    changed = true;
  }
  return changed;
}

bool isolate_trailing_moves(ir::Graph& graph, const Isolation& isolation) {
  bool changed = false;
  for (const Node& node : graph) {
    const auto grid = node.as(ops::quantize_per_tensor);
    if (grid && is_narrow(*grid)) changed |= Trailing(graph, isolation, *grid).isolate(grid->input);
  }
  return changed;
}

}  // namespace taper::passes
