#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "taper/base/dtype.h"
#include "taper/ir/provenance.h"
#include "taper/ir/sizes/dim.h"

namespace taper {
class HostTensor;
}

namespace taper::ir {

class Graph;
class Node;

/// Every value is a dense, row-major tensor. Layout is a back end's private matter.
struct Type {
  DType dtype = DType::f32;
  Dims shape;

  bool operator==(const Type&) const = default;
};
using Types = std::vector<Type>;

/// "float32[s0, 3]"
std::string to_string(const Type& type);
/// False only if the dtypes, the ranks or two sizes are certain to differ.
bool may_be_equal(const Type& a, const Type& b);

/// A node that reads a value, and which of its operands that is.
struct Use {
  const Node* node;
  uint32_t operand;
};

/// A read-only handle to an SSA value: a graph input, a constant, or a node's result. Valid while its graph lives.
class Value {
 public:
  Value() = default;
  explicit operator bool() const { return data_ != nullptr; }
  bool operator==(const Value&) const = default;

  /// Unique within a method, and kept when the value moves into a partition. It is the debug id in compiled files.
  uint32_t id() const;
  const Graph& graph() const;

  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Dims& shape() const { return type().shape; }
  int64_t rank() const { return static_cast<int64_t>(shape().size()); }
  /// A negative axis counts from the end.
  const Dim& dim(int64_t axis) const;
  Dim numel() const { return product(shape()); }

  /// Null for an input or a constant.
  const Node* producer() const;
  /// Null unless this is a constant.
  const HostTensor* constant() const;
  /// The archive's name for an input or a weight; otherwise empty.
  const std::string& name() const;

  /// In no particular order. Being a graph output is a use, by `Graph::exit()`.
  std::span<const Use> uses() const;
  bool has_one_use() const { return uses().size() == 1; }
  /// The source outputs that this value equals.
  std::span<const Origin> origins() const;

 private:
  friend class Graph;
  struct Data;
  explicit Value(Data* data) : data_(data) {}

  Data* data_ = nullptr;
};

using Values = std::vector<Value>;
using MaybeValue = std::optional<Value>;

Types types_of(std::span<const Value> values);

}  // namespace taper::ir

template <>
struct std::hash<taper::ir::Value> {
  size_t operator()(taper::ir::Value value) const { return value.id(); }
};
