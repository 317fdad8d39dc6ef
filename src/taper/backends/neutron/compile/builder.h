#pragma once

#include <map>

#include "taper/backends/neutron/format/host_blob.h"

namespace taper::backends::neutron {

using tflite::Attributes, tflite::Id, tflite::Op, tflite::Quantization, tflite::Sizes;

/// A TFLite model in the making.
///
/// Moves make no operator where they can help it: a constant is rearranged here and now, a transpose that moves no
/// element is a reshape, consecutive moves of a kind are one, and none is made twice. `finish` drops what that leaves
/// dead.
class Builder {
 public:
  /// A trial only finds out what is refused, and so leaves the elements of constants alone.
  enum class Mode : uint8_t { trial, real };
  explicit Builder(Mode mode) : mode_(mode) {}

  const Sizes& shape(Id id) const { return model_.tensors[id].shape; }
  const Quantization& quantization(Id id) const { return model_.tensors[id].quantization; }
  bool is_constant(Id id) const { return !model_.tensors[id].data.bytes.empty(); }
  /// The operator that computes the tensor, if it is an `op`. Valid until the next one is added.
  const tflite::Operator* producer(Id id, Op op) const;
  /// The elements of an operand that `integers` made.
  Sizes integers_in(Id id) const;

  Id input(Sizes shape, Quantization quantization);
  Id constant(const HostTensor& tensor, Quantization quantization);
  /// An int32 vector.
  Id integers(const Sizes& list);
  /// One int8 element, of that rank.
  Id number(int64_t integer, const Quantization& quantization, size_t rank = 1);
  Id add(Op op, std::vector<Id> inputs, Sizes shape, Quantization quantization, const Attributes& attributes = {});

  Id reshaped(Id x, const Sizes& shape);
  Id transposed(Id x, const Sizes& axes);
  Id sliced(Id x, const Sizes& starts, const Sizes& sizes);
  Id narrowed(Id x, int64_t axis, int64_t start, int64_t size);
  /// `widths` has a count before and one after for each axis.
  Id padded(Id x, const Sizes& widths, int64_t integer);
  Id mirrored(Id x, const Sizes& widths);
  Id joined(const std::vector<Id>& parts, int64_t axis);
  Id requantized(Id x, const Quantization& quantization);

  /// The operators from now on do this node's work, and their results get this name.
  void set_source(std::vector<uint32_t> nodes, std::string name);
  /// Says that the tensor holds a value of the graph.
  void show(Id id, Provenance::Value value);
  /// How many operators so far do more than reshape, transpose or rescale.
  size_t computations() const { return computations_; }

  TracedModel finish(std::vector<Id> outputs) &&;

 private:
  Id tensor(tflite::Tensor tensor);
  /// A constant's elements, read with those strides.
  Id rearranged(Id x, const Sizes& shape, const Sizes& strides, int64_t first, Quantization quantization);
  /// An operator on `x` and an optional list, made only the first time.
  Id moved(Op op, Id x, const Sizes& list, Sizes shape);
  Id pad_with(Op op, Id x, const Sizes& widths, std::optional<int64_t> integer = {});
  void drop_dead_code();

  Mode mode_;
  tflite::Model model_;
  std::vector<Provenance> provenance_;
  /// Indices into the operators.
  std::map<Id, size_t> producers_;
  std::map<std::tuple<Op, Id, Sizes>, Id> moves_;
  std::vector<uint32_t> nodes_;
  std::string name_;
  size_t computations_ = 0;
};

}  // namespace taper::backends::neutron
