#pragma once

#include <functional>
#include <unordered_map>

#include "taper/backends/neutron/compile/builder.h"
#include "taper/ir/graph.h"
#include "taper/partition/placed.h"
#include "taper/partition/quantized_node.h"
#include "taper/partition/rule.h"

namespace taper::backends::neutron {

using partition::ending_with, partition::Order, partition::permuted, partition::row_major;

using Placed = partition::Placed<Id>;

/// Turns clusters into TFLite operators. Neutron has no floats, so it takes an operator only as a QuantizedNode, whose
/// conversions become parameters of tensors.
///
/// A permutation only changes a tensor's Order, and an operator takes its operands in the order that they have if it
/// can. So images stay channels-last from the first convolution to the last.
///
/// Whether an operator is accepted never depends on the order of its operands.
class Translation : public partition::Placing<Builder, Id, Sizes> {
 public:
  using Placing::Placing;

  /// Declares the next input, which some node dequantizes.
  void add_input(ir::Value integers);
  /// Adds the operators for `node`, or throws an Error that says why it has none.
  void translate(const ir::Node& node);
  TracedModel finish(const ir::Values& outputs) &&;

  // For the rules.

  /// The integers of a dequantized operand.
  Placed operand(ir::Value real);
  /// The same, which must be quantized like the result.
  Placed shared_operand(ir::Value real);
  /// The same, brought to the result's quantization.
  Placed rescaled_operand(ir::Value real);
  /// Whether an operator of this partition computes the operand.
  bool computes(ir::Value real) const;

  const Sizes& result_shape() const { return result_shape_; }
  const Quantization& result_quantization() const { return result_quantization_; }
  /// Clamps the result, before the limits that its cluster has already.
  void limit(double low, double high);
  /// The activation that applies the result's limits, if there is one. The caller must fuse it.
  tflite::Activation take_activation();

  /// Whether its elements are in another order than the graph's.
  bool is_reordered(const Placed& x) const;
  Placed viewed(const Placed& x, const Sizes& shape);
  /// Adds an operator whose result is the node's, in that order.
  Placed compute(Op op, std::vector<Id> inputs, const Order& order, const Attributes& attributes = {});

 private:
  Placed stored(ir::Value integers, const Quantization& quantization);
  void translate_cluster(const partition::QuantizedNode& cluster, const std::function<Placed()>& translate_centre);
  Id limited(Id x);

  std::unordered_map<ir::Value, Placed> values_;
  ir::Values inputs_;
  Sizes result_shape_;
  Quantization result_quantization_;
  /// The integers that the result must still be clamped to.
  std::pair<int32_t, int32_t> limits_;
};

/// Refuses dynamic sizes.
Sizes sizes_of(const ir::Dims& shape);

/// Refuses what Neutron's activations cannot be.
Quantization quantization_of(const ops::PerTensor& args);
/// The nearest int8.
int64_t quantized(double real, const Quantization& quantization);

/// A rule may leave its result in another quantization only if rescaling that is exact.
using Rule = partition::Rule<Translation, Placed>;
inline constexpr Rule::Maker rule;

std::vector<Rule> arithmetic_rules();
std::vector<Rule> image_rules();
std::vector<Rule> layer_rules();
std::vector<Rule> movement_rules();

}  // namespace taper::backends::neutron
