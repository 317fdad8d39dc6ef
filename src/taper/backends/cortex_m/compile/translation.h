#pragma once

#include <functional>
#include <unordered_map>

#include "taper/backends/cortex_m/compile/builder.h"
#include "taper/ops/core/quantization.h"
#include "taper/partition/quantized_node.h"
#include "taper/partition/rule.h"

namespace taper::backends::cortex_m {

using partition::row_major;

/// int8 that stands for `(integer - zero_point) * scale`.
struct Grid {
  /// Refuses what the kernels' activations cannot be.
  static Grid of(const ops::PerTensor& args);

  bool operator==(const Grid&) const = default;

  float scale;
  int32_t zero_point;
};

/// A dequantized operand.
struct Operand {
  View integers;
  Grid grid;
};

/// Turns quantized nodes into steps. Whether one is accepted never depends on how its operands lie in memory.
class Translation : public Builder {
 public:
  /// Adds the steps for `node`, or throws an Error that says why it has none.
  void translate(const ir::Node& node);
  partition::DelegateBlob finish(const ir::Values& outputs) &&;

  /// Where a value is. One that has not been seen is the next input.
  View stored(ir::Value value);

  // For the rules.

  Operand operand(ir::Value real);
  /// The operand's integers after `function`, which is applied to all 256 of its real numbers at once.
  View looked_up(ir::Value real, const std::function<HostTensor(const HostTensor&)>& function);
  /// The operand on the result's grid and within its limits, for an operator that only moves elements.
  View like_result(ir::Value real);

  const Sizes& result_shape() const { return result_shape_; }
  double result_scale() const { return result_grid_.scale; }
  const Limits& limits() const { return limits_; }
  /// The result's integer for a real number.
  int8_t nearest(double real) const;
  /// The rescaling of sums in which 1 stands for `unit`.
  Rescale rescale_from(double unit) const;

  /// Adds a step whose result is the node's, with its axes in that order.
  View compute(KernelId kernel, Data parameters, std::vector<View> inputs, const Order& order,
               int64_t scratch_bytes = 0);

 private:
  void translate_quantized(const partition::QuantizedNode& node);
  void quantize(const ir::Node& node);
  void dequantize(const ir::Node& node);
  void begin_result(const ir::Node& quantize);

  std::unordered_map<ir::Value, View> values_;
  Sizes result_shape_;
  Grid result_grid_{};
  Limits limits_{};
};

/// Refuses dynamic and empty sizes, and too many axes.
Sizes sizes_of(const ir::Dims& shape);

using Rule = partition::Rule<Translation, View>;
inline constexpr Rule::Maker rule;

std::vector<Rule> elementwise_rules();
std::vector<Rule> layer_rules();
std::vector<Rule> pooling_rules();
std::vector<Rule> movement_rules();

}  // namespace taper::backends::cortex_m
