#pragma once

#include <map>

#include "taper/backends/xnnpack/format/graph.h"
#include "taper/ir/argument.h"
#include "taper/partition/axis_order.h"

namespace taper::backends::xnnpack {

using partition::ending_with, partition::Order, partition::permuted, partition::row_major;

/// An XNNPACK graph in the making, with the symbolic shape of every value. It throws an Error for a shape that XNNPACK
/// cannot have.
///
/// Moving and converting make no node where they can help it: a constant is rearranged here and now, a move of
/// converted elements happens before the conversion, and nothing is done twice. That leaves dead nodes behind.
class Builder {
 public:
  /// A trial only finds out whether the graph can be built, and leaves the bytes of constants alone.
  enum class Mode : uint8_t { trial, real };

  explicit Builder(Mode mode) : mode_(mode) {}

  bool is_trial() const { return mode_ == Mode::trial; }
  /// What the next nodes are called in a trace.
  void set_debug_id(uint32_t id) { debug_id_ = id; }
  const ir::Dims& shape(Id id) const { return facts_[id].shape; }

  Id input(const Encoding& encoding, const ir::Dims& shape);
  Id constant(const Encoding& encoding, const ir::Dims& shape, const SharedBytes& data);
  Id filled(const ir::Dims& shape, double number);
  /// Says how the integers of an input or a constant are to be read.
  Id read_as(Id id, const Encoding& encoding);

  /// The result is encoded like the first operand.
  Id add(Node node, const ir::Dims& shape);
  Id converted(Id id, const Encoding& encoding);
  /// Axis `i` of the result is axis `axes[i]`.
  Id transposed(Id id, const ir::Ints& axes);
  /// At most one size may be dynamic.
  Id reshaped(Id id, const ir::Dims& shape);

  Graph finish(const std::vector<Id>& outputs) &&;

 private:
  struct Facts {
    ir::Dims shape;
    std::optional<size_t> producer;
  };

  Id add_value(const Encoding& encoding, const ir::Dims& shape);
  Id add(Node node, const ir::Dims& shape, const Encoding& encoding);
  Id add_once(Node node, const ir::Dims& shape);
  /// The operand of the node that computes `id`, if that is an `op`.
  std::optional<Id> operand_of(Id id, Op op) const;
  /// The value that `id` is the float32 form of, if there is one.
  std::optional<Id> encoded_form(Id id) const;
  Id decoded_constant(Id id);
  Id transposed_constant(Id id, const ir::Ints& axes);

  Mode mode_;
  Graph graph_;
  std::vector<Facts> facts_;
  std::map<std::tuple<Op, Id, Sizes>, Id> known_results_;
  uint32_t debug_id_ = 0;
};

int64_t count_dynamic(const ir::Dims& shape);
/// The largest that a size gets. Refuses one that has no bound, or none that 32 bits hold.
uint32_t bound_of(const ir::Dim& size);

}  // namespace taper::backends::xnnpack
