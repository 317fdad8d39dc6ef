#pragma once

#include "taper/backends/xnnpack/run/translate.h"

namespace taper::backends::xnnpack {

/// Axis `i` of an XNNPACK value is axis `axes[i]` of the engine's.
using Axes = std::vector<int64_t>;

Axes same_axes(size_t rank);

/// An XNNPACK value in the engine's graph. A transposition only changes `axes`, so the engine sees one convolution
/// feed the next directly, and can fuse them.
struct Placed {
  cpu::ValueId id = cpu::no_value;
  Axes axes;
};

/// The engine's graph in the making: where each value is, and how it is decoded and encoded.
class Operands {
 public:
  explicit Operands(const Graph& graph) : values_(graph.values), placed_(values_.size()) {}

  /// What the next nodes are called in a trace.
  void set_debug_id(uint32_t id) { debug_id_ = id; }
  cpu::ValueId add(cpu::Op op, std::vector<cpu::ValueId> inputs = {});
  const cpu::Node& node(cpu::ValueId id) const { return result_.graph.nodes[id]; }
  const Value& value(Id id) const { return values_[id]; }

  Status add_input(Id id, const Tensor& example);
  /// Fails unless the value is a constant, an input or an earlier result. What follows needs that it is.
  Status check_defined(Id id) const;

  /// The axes that the value has at no cost.
  Axes axes_of(Id id) const;
  size_t rank_of(Id id) const { return axes_of(id).size(); }
  /// In float32. `axes` may be longer than a constant's, which then gains leading sizes of 1.
  cpu::ValueId floats(Id id, const Axes& axes);
  cpu::ValueId floats(Id id) { return id == no_id ? cpu::no_value : floats(id, same_axes(rank_of(id))); }

  /// Gives a value its float32 result, which is quantized if the value is.
  Status define(Id id, const Placed& result);
  /// Makes `id` the value `source` with axis `i` taken from `permutation[i]`.
  Status define_transposed(Id id, Id source, const Sizes& permutation);
  Status define_reshaped(Id id, Id source, const Sizes& shape);

  Translated finish(const std::vector<Id>& outputs) &&;

 private:
  cpu::ValueId arranged(const Placed& x, const Axes& axes);
  /// The integers, if the value is quantized.
  Placed stored(Id id);
  Status define_stored(Id id, Id source, Placed result);
  cpu::ValueId weight(DType dtype, const Shape& shape, const SharedBytes& data);
  cpu::ValueId constant(const Value& value, const Axes& axes);
  cpu::ValueId dequantized(const Value& value, cpu::ValueId integers, const Axes& axes);

  const std::vector<Value>& values_;
  std::vector<Placed> placed_;
  Translated result_;
  uint32_t debug_id_ = cpu::no_debug_id;
};

}  // namespace taper::backends::xnnpack
