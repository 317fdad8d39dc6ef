#pragma once

#include <functional>
#include <unordered_map>

#include "taper/backends/xnnpack/compile/builder.h"
#include "taper/ir/graph.h"

namespace taper::backends::xnnpack {

/// A tensor of the source graph, as an XNNPACK value whose axes may be in any order.
struct Placed {
  Id id = no_id;
  Order order;

  int64_t rank() const { return std::ssize(order); }
};

/// Turns nodes into XNNPACK's. A permutation only changes a tensor's Order, and each operator takes its operands in the
/// order that they have if it can. So elements move only where an operator needs them to, and images stay channels-last
/// from one convolution to the next.
///
/// Whether an operator is accepted never depends on the order of its operands.
class Translation : public Builder {
 public:
  using Builder::Builder;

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
  ir::Dims shape_of(const Placed& x) const;

  Placed arranged(const Placed& x, const Order& order);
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

/// How one core operator is translated. A rule unpacks all of its operator's arguments by a structured binding, so a
/// new argument stops it compiling until that is used or refused.
using Rule = std::pair<const ir::Operator* const, std::function<Placed(Translation&, const ir::Node&)>>;

template <class Args>
Rule rule(const ir::Op<Args>& op, std::type_identity_t<Placed (*)(Translation&, const Args&)> translate) {
  return {&op, [translate](Translation& to, const ir::Node& node) {
            return translate(to, ir::Op<Args>::unpack(node.arguments()));
          }};
}

std::vector<Rule> arithmetic_rules();
std::vector<Rule> image_rules();
std::vector<Rule> movement_rules();
std::vector<Rule> quantization_rules();

/// Whether it is a constant, perhaps a quantized one. A dequantize node is always in its user's partition.
bool is_weight(ir::Value value);

}  // namespace taper::backends::xnnpack
