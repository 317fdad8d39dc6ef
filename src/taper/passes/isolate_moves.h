#pragma once

// A decomposition leaves views and other moves between an operator and its conversions. These give each move a pair of
// conversions of its own, on the same grid, so that a back end can take it or leave it by itself. No integer changes.
//
// They edit the graph directly. A pattern's new nodes would cover the move, and so tie it to the operator again.

#include "taper/ir/graph.h"
#include "taper/ops/core/quantization.h"

namespace taper::passes {

struct Isolation {
  /// Rounding its float operands must give the same as rounding its result.
  bool (*is_move)(const ir::Node&);
  /// Whether moves are to be parted from it.
  bool (*is_main)(const ir::Node&);
};

/// `DQ move main` becomes `DQ move Q DQ main`.
bool isolate_leading_moves(ir::Graph& graph, const Isolation& isolation);
/// `main move Q` becomes `main Q DQ move Q`. A clamp after the move goes before it.
bool isolate_trailing_moves(ir::Graph& graph, const Isolation& isolation);

/// The users of `grid.input`, which a node computes, read it quantized and dequantized from now on.
void insert_rounding(ir::Graph& graph, ops::PerTensor grid);

/// Whether there is a node, and it only limits its operand to a range.
bool is_clamp(const ir::Node* node);
/// Whether the integers of one conversion survive the other, whatever they convert.
bool same_grid(ops::PerTensor a, const ops::PerTensor& b);

}  // namespace taper::passes
