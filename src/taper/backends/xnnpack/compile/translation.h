#pragma once

#include <unordered_map>

#include "taper/backends/xnnpack/compile/builder.h"
#include "taper/ir/graph.h"
#include "taper/partition/dequantized.h"
#include "taper/partition/placed.h"
#include "taper/partition/rule.h"

namespace taper::backends::xnnpack {

using partition::is_weight;
using Placed = partition::Placed<Id>;

/// Turns nodes into XNNPACK's. A permutation only changes a tensor's Order, and each operator takes its operands in the
/// order that they have if it can. So elements move only where an operator needs them to, and images stay channels-last
/// from one convolution to the next.
///
/// Whether an operator is accepted never depends on the order of its operands.
class Translation : public partition::Placing<Builder, Id, ir::Dims> {
 public:
  using Placing::Placing;

  /// Adds the nodes for `node`, or throws an Error that says why it has none.
  void translate(const ir::Node& node);
  Graph finish(const ir::Values& outputs) &&;

  /// An operand that no translated node computes becomes a constant, or the next input.
  Placed stored(ir::Value value);
  /// The operand in float32.
  Placed floats(ir::Value value);
  Placed number(double value) { return {filled({}, value), {}}; }
  /// The shape of the result of the node being translated.
  const ir::Dims& result_shape() const { return result_shape_; }

  /// The operand in float32, with its axes in that order.
  Id in_order(ir::Value value, const Order& order) { return arranged(floats(value), order).id; }
  Placed viewed(const Placed& x, const ir::Dims& shape);

  /// Adds a node whose result has that shape in the source graph, and that order in memory.
  Placed compute(Node node, const ir::Dims& shape, const Order& order);
  /// Adds a node that works on each element of `x`.
  Placed map(Node node, const Placed& x);
  /// The same for two operands, which broadcast.
  Placed combine(Op op, Placed a, Placed b);

 private:
  std::unordered_map<ir::Value, Placed> values_;
  ir::Dims result_shape_;
};

/// The encoding of a dtype. Integers have no scale yet.
Encoding encoding_of(DType dtype);

using Rule = partition::Rule<Translation, Placed>;
inline constexpr Rule::Maker rule;

std::vector<Rule> arithmetic_rules();
std::vector<Rule> image_rules();
std::vector<Rule> movement_rules();
std::vector<Rule> quantization_rules();

}  // namespace taper::backends::xnnpack
