#pragma once

#include <unordered_map>

#include "taper/backends/arm/lowering/builder.h"
#include "taper/backends/arm/lowering/grid.h"
#include "taper/partition/placed.h"
#include "taper/partition/quantized_node.h"

namespace taper::backends::tosa {

using partition::channels_last, partition::ending_with, partition::Order, partition::permuted, partition::row_major;

using Placed = partition::Placed<Id>;

/// Integers, with what they stand for.
struct Quantized : Placed {
  Grid grid;
};

/// Turns nodes into TOSA. A permutation only changes a tensor's Order, and each operator takes its operands in the
/// order that they have if it can. So images stay channels-last from one convolution to the next.
class Translation : public partition::Placing<Builder, Id, ir::Dims> {
 public:
  using Placing::Placing;

  /// Adds the operators for `node`, or throws an Error that says why it has none. Those of a QuantizedNode are all
  /// added for its centre.
  void translate(const ir::Node& node);
  Graph finish(const ir::Values& outputs) &&;

  /// An operand that no translated node computes becomes a constant, or the next input.
  Placed stored(ir::Value value);
  /// The operand, which must be float32.
  Placed floats(ir::Value value);
  /// The integers that the operand was dequantized from.
  Quantized integers(ir::Value value);
  /// `integers` in a quantized node, and otherwise `floats`.
  Quantized numbers(ir::Value value);
  /// The same real numbers on the result's grid, if it has one.
  Placed as_result(const Quantized& x) { return is_quantized() ? rescaled(x, result_grid()) : Placed(x); }
  /// For an operator that does no arithmetic: the operand as it is or, in a quantized node, on the result's grid.
  Placed like_result(ir::Value value);

  // Of the node being translated.
  const ir::Dims& result_shape() const { return result_shape_; }
  bool is_quantized() const { return result_grid_.has_value(); }
  const Grid& result_grid() const { return *result_grid_; }

  Placed viewed(const Placed& x, const ir::Dims& shape);

  /// An operator on each element of `x`, whose other operands are not laid out like it.
  Placed map(Op op, const Placed& x, const std::vector<Id>& others = {}, std::optional<Element> type = {});
  /// An operator on elements that broadcast. It gives the type of the last one, unless it compares.
  Placed combine(Op op, std::vector<Placed> operands, const std::vector<Id>& others = {}, Attributes attributes = {});
  Placed scalar(Element type, double value) { return {number(type, value, 0), {}}; }
  Id zero_point_of(const Grid& grid) { return number(grid.type, static_cast<double>(grid.zero_point)); }
  /// Integers are then shifted right, with rounding.
  Placed multiplied(const Placed& a, const Placed& b, int shift = 0);
  Placed clamped(const Placed& x, double min, double max);
  /// The axes stay, with size 1.
  Placed reduced(Op op, Placed x, const Ints& axes);

  /// The same real numbers on another grid. With several `scales`, each index of the last axis in memory has its own,
  /// in place of that of `x`.
  Placed rescaled(const Quantized& x, const Grid& to, std::span<const double> scales = {});
  /// Int32 with no zero point, in steps of `scale`.
  Placed widened(const Quantized& x, double scale) { return rescaled(x, {.scale = scale}); }

 private:
  void translate_quantized(const partition::QuantizedNode& node);

  std::unordered_map<ir::Value, Placed> values_;
  ir::Dims result_shape_;
  std::optional<Grid> result_grid_;
};

/// Finds out whether a node has a translation, and gives it. Throws an Error that says why not.
Graph try_translation(const ir::Node& node, const Profile& profile);
/// A partition's graph, with the inputs and outputs in its order and layout.
Graph translate_partition(const ir::Graph& partition, const Profile& profile);

}  // namespace taper::backends::tosa
