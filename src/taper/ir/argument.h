#pragma once

#include <memory>
#include <variant>

#include "taper/ir/value.h"

namespace taper::ir {

using Ints = std::vector<int64_t>;
using Reals = std::vector<double>;
using MaybeValues = std::vector<MaybeValue>;
/// A branch, a loop body or a partition. It sees its own inputs and constants, and the method's symbols.
using Subgraph = std::shared_ptr<Graph>;

/// A Python number that is computed at run time, held in a 0-d tensor. It promotes like a number, not like a tensor.
struct RuntimeNumber {
  Value value;

  bool operator==(const RuntimeNumber&) const = default;
};

/// One argument of a node. Integers are sizes, and a missing tensor in a list is a null Value.
class Argument {
 public:
  using Variant = std::variant<std::monostate, bool, Dim, double, std::string, DType, Value, Values, Dims, Reals,
                               Subgraph, RuntimeNumber>;

  // Out of line, because every operator definition would otherwise compile the variant again.
  Argument();
  Argument(std::nullopt_t);
  Argument(bool value);
  Argument(int value);
  Argument(int64_t value);
  Argument(const Dim& value);
  Argument(double value);
  Argument(const char* value);
  Argument(const std::string& value);
  Argument(DType value);
  Argument(Value value);
  Argument(const Values& values);
  Argument(const MaybeValues& values);
  Argument(const Dims& values);
  Argument(const Ints& values);
  Argument(const Reals& values);
  Argument(const Subgraph& graph);
  Argument(RuntimeNumber number);
  template <class T>
  Argument(const std::optional<T>& value) : Argument(value ? Argument(*value) : Argument()) {}
  Argument(const Argument& other);
  Argument(Argument&& other) noexcept;
  Argument& operator=(const Argument& other);
  Argument& operator=(Argument&& other) noexcept;
  ~Argument();

  bool is_none() const { return variant_.index() == 0; }
  /// Null unless the argument holds exactly a `T`.
  template <class T>
  const T* get() const {
    return std::get_if<T>(&variant_);
  }
  /// Converts as Python would, such as an integer to a float, or refuses.
  template <class T>
  T as() const {
    T result{};
    read(*this, result);
    return result;
  }

  /// The tensors that it holds, null ones included.
  std::span<const Value> values() const;
  std::span<Value> values();
  /// The sizes that it holds.
  std::span<const Dim> dims() const;

  /// Floats are compared bit by bit, and subgraphs by identity.
  friend bool operator==(const Argument& a, const Argument& b);

 private:
  Variant variant_;
};
using Arguments = std::vector<Argument>;

/// What kind of thing it is, for messages: "a tensor", "a list of integers".
std::string_view kind_of(const Argument& argument);

void read(const Argument& from, Argument& to);
void read(const Argument& from, bool& to);
void read(const Argument& from, int64_t& to);
void read(const Argument& from, Dim& to);
void read(const Argument& from, double& to);
void read(const Argument& from, std::string& to);
void read(const Argument& from, DType& to);
void read(const Argument& from, Value& to);
void read(const Argument& from, Values& to);
void read(const Argument& from, MaybeValues& to);
void read(const Argument& from, Dims& to);
void read(const Argument& from, Ints& to);
void read(const Argument& from, Reals& to);
void read(const Argument& from, Subgraph& to);

template <class T>
void read(const Argument& from, std::optional<T>& to) {
  to = from.is_none() ? std::nullopt : std::optional(from.as<T>());
}

}  // namespace taper::ir
