#pragma once

#include <map>

#include "taper/backends/arm/tosa/graph.h"
#include "taper/ir/argument.h"

namespace taper::backends::tosa {

/// What the reader of a graph takes, beyond TOSA 1.0 in integers with static sizes.
struct Profile {
  /// For messages: "Ethos-U55".
  std::string_view name = "TOSA";
  bool floats = true;
  bool dynamic_sizes = true;
  bool shape_operators = false;
  bool int16_tables = true;
  /// Integer axes that a transpose keeps together become one, up to this size. The U85 is slow along a longer one.
  int64_t longest_merged_axis = 1024;
};

/// Adds TOSA operators to a graph, with symbolic sizes. It folds moves of constants, and joins moves that follow each
/// other.
class Builder {
 public:
  /// A trial only finds out whether a graph can be built, and so moves no constant's elements.
  enum class Mode : uint8_t { trial, real };

  Builder(const Profile& profile, Mode mode) : profile_(profile), mode_(mode) {}

  const Profile& profile() const { return profile_; }
  Graph finish(const std::vector<Id>& outputs) &&;

  Element type(Id id) const { return graph_.tensors[id].type; }
  ir::Dims shape(Id id) const { return shapes_[id]; }
  bool is_constant(Id id) const { return graph_.tensors[id].data.has_value(); }

  Id input(Element type, const ir::Dims& shape);
  Id constant(Element type, const HostTensor& data);
  Id list(Element type, std::span<const double> values);
  /// One element, with that many axes. Zero points and shifts have one.
  Id number(Element type, double value, int64_t rank = 1);
  /// An operand that is a list of sizes. A dynamic one takes shape operators, and is read from `size_sources`.
  Id sizes(const ir::Dims& dims);
  Id add(Op op, std::vector<Id> inputs, Element type, const ir::Dims& shape, Attributes attributes = {});

  Id reshaped(Id x, const ir::Dims& to);
  Id transposed(Id x, const Ints& axes);
  Id sliced(Id x, int64_t axis, const ir::Dim& start, const ir::Dim& length);
  /// Cuts `(size + excess) % step` elements off the end of a dynamic axis, which leaves `length`. It takes shape
  /// operators.
  Id trimmed(Id x, int64_t axis, int64_t excess, int64_t step, const ir::Dim& length);
  /// `amounts` has one before and one after each axis.
  Id padded(Id x, const ir::Dims& amounts, double value);
  Id concatenated(const std::vector<Id>& parts, int64_t axis);

 protected:
  /// The operands of the node being lowered. Only they are known to be in its partition.
  std::vector<Id> size_sources;

 private:
  Id declare(Element type, const ir::Dims& shape);
  /// A constant of the elements that `view` shows.
  Id moved_constant(Element type, const StridedView& view);
  const Operator* producer(Id id, Op op) const;
  Id computed_size(const ir::Dim& size);
  Id computed_factor(const ir::Factor& factor);
  std::optional<Id> measured_size(const ir::Dim& size);

  Profile profile_;
  Mode mode_;
  Graph graph_;
  std::vector<ir::Dims> shapes_;
  std::map<Id, size_t> producers_;
  std::map<std::pair<Id, Ints>, Id> transposes_;
  std::map<std::tuple<Element, double, int64_t>, Id> numbers_;
};

}  // namespace taper::backends::tosa
