#pragma once

// Turns a plain C++ function into a Kernel. The parameter types say what each argument must be.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "taper/kernels/drivers/cursor.h"
#include "taper/kernels/kernel.h"

namespace taper::kernels {

/// A Python number.
class Scalar {
 public:
  Scalar(int64_t value) : dtype_(DType::i64), integer_(value) {}
  Scalar(double value) : dtype_(DType::f64), real_(value) {}
  explicit Scalar(const EValue& value);

  /// bool, int64 or float64.
  DType dtype() const { return dtype_; }
  /// A 0-d view that lives as long as this object.
  View view() const { return {dtype_, {}, &integer_}; }
  double real() const { return load<double>(view(), 0); }
  int64_t integer() const { return load<int64_t>(view(), 0); }

 private:
  DType dtype_;
  union {
    bool boolean_;
    int64_t integer_;
    double real_;
  };
};

/// A tensor or a number, so that one function serves an operator's Tensor and Scalar overloads.
class Operand {
 public:
  Operand(const Tensor& tensor) : tensor_(&tensor) {}
  Operand(Scalar number) : number_(number) {}

  bool is_number() const { return tensor_ == nullptr; }
  DType dtype() const { return is_number() ? number_.dtype() : tensor_->dtype(); }
  View view() const { return is_number() ? number_.view() : View(*tensor_); }

 private:
  const Tensor* tensor_ = nullptr;
  Scalar number_ = 0.0;
};

/// A tensor that a kernel writes, in the dtype that the file gave it.
///
/// It may share memory with an input. The result is then right for elementwise kernels and for updates of `self` in
/// place; other kernels give unspecified values but stay within bounds.
class Output {
 public:
  Output(Tensor& tensor, EValue::List arguments) : tensor_(&tensor), arguments_(arguments) {}

  DType dtype() const { return tensor_->dtype(); }
  Tensor& tensor() const { return *tensor_; }
  /// Refuses a change that would pull an input's shape or memory away from under the kernel.
  Result<View> resize(const Shape& shape) const;
  /// Makes this a copy of `source`.
  Status assign(const View& source) const;
  Status assign(const Result<View>& source) const { return source.ok() ? assign(*source) : source.status(); }

 private:
  Tensor* tensor_;
  EValue::List arguments_;
};

/// An argument that has no bearing on the result, such as `non_blocking`.
struct Unused {};

/// A kernel's working memory. It is the last parameter, and stands for no argument.
class Scratch {
 public:
  explicit Scratch(std::span<std::byte> bytes) : bytes_(bytes) {}

  /// Takes room for `count` elements, with an alignment of at most 8.
  template <class T>
  Result<T*> take(int64_t count) {
    TAPER_ASSIGN(void* block, take_bytes(static_cast<size_t>(count) * sizeof(T)));
    return static_cast<T*>(block);
  }

 private:
  Result<void*> take_bytes(size_t bytes);

  std::span<std::byte> bytes_;
};

/// The longest axis of argument `index`, or 0 if that is not a tensor. For sizing a Scratch.
size_t longest_axis(EValue::List args, size_t index);

/// What an argument may be: a set of kinds, and for a list the kinds and the greatest number of its items.
struct Expected {
  uint8_t kinds = 0;
  uint8_t item_kinds = 0;
  bool short_list = false;
  bool written = false;
};

template <class... Kinds>
constexpr uint8_t kind_set(Kinds... kinds) {
  return (0 | ... | (1 << static_cast<int>(kinds)));
}
constexpr uint8_t number_kinds = kind_set(EValue::Kind::integer, EValue::Kind::boolean, EValue::Kind::real);

/// How a parameter of type `T` is checked and made. `all` is every argument of the call.
template <class T>
struct Parameter;

/// A list argument, whose items are read when they are asked for.
template <class T>
class ListOf {
 public:
  ListOf(EValue::List items, EValue::List all) : items_(items), all_(all) {}

  int64_t size() const { return static_cast<int64_t>(items_.size()); }
  T operator[](int64_t index) const { return Parameter<T>::get(*items_[index], all_); }

 private:
  EValue::List items_;
  EValue::List all_;
};

Shape shape_from(EValue::List items);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TAPER_PARAMETER(Type, result, ...)                                                                   \
  template <>                                                                                                \
  struct Parameter<Type> {                                                                                   \
    using enum EValue::Kind;                                                                                 \
    static constexpr Expected expected{__VA_ARGS__};                                                         \
    static auto get([[maybe_unused]] EValue& value, [[maybe_unused]] EValue::List all) -> decltype(result) { \
      return result;                                                                                         \
    }                                                                                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)

TAPER_PARAMETER(const Tensor&, value.tensor(), kind_set(tensor));
TAPER_PARAMETER(const Tensor*, value.kind() == tensor ? &value.tensor() : nullptr, kind_set(tensor, none));
TAPER_PARAMETER(const View&, View(value.tensor()), kind_set(tensor));
TAPER_PARAMETER(Output, Output(value.tensor(), all), .kinds = kind_set(tensor), .written = true);
TAPER_PARAMETER(int64_t, value.integer(), kind_set(integer));
TAPER_PARAMETER(bool, Scalar(value).integer() != 0, kind_set(boolean, integer));
TAPER_PARAMETER(double, Scalar(value).real(), number_kinds);
TAPER_PARAMETER(Scalar, Scalar(value), number_kinds);
TAPER_PARAMETER(Operand, value.kind() == tensor ? Operand(value.tensor()) : Operand(Scalar(value)),
                number_kinds | kind_set(tensor));
TAPER_PARAMETER(std::string_view, value.string(), kind_set(string));
TAPER_PARAMETER(Unused, Unused(), .kinds = 0x7f, .item_kinds = number_kinds);
// A short list of sizes or axes. None is the empty list.
TAPER_PARAMETER(const Shape&, value.kind() == list ? shape_from(value.list()) : Shape(), kind_set(list, none),
                kind_set(integer), true);
// The slot of a number that the kernel writes.
TAPER_PARAMETER(EValue&, (value), number_kinds | kind_set(none));
#undef TAPER_PARAMETER

template <class T>
struct Parameter<std::optional<T>> {
  using Inner = Parameter<std::conditional_t<std::is_same_v<T, Shape>, const Shape&, T>>;
  static constexpr Expected expected{Inner::expected.kinds | kind_set(EValue::Kind::none), Inner::expected.item_kinds,
                                     Inner::expected.short_list};
  static std::optional<T> get(EValue& value, EValue::List all) {
    if (value.kind() == EValue::Kind::none) return std::nullopt;
    return Inner::get(value, all);
  }
};

template <class T>
struct Parameter<ListOf<T>> {
  static constexpr Expected expected{kind_set(EValue::Kind::list), Parameter<T>::expected.kinds, false,
                                     Parameter<T>::expected.written};
  static ListOf<T> get(EValue& value, EValue::List all) { return {value.list(), all}; }
};

/// Allows one more argument than expected, for the slot that repeats the result.
Status check_arguments(EValue::List args, std::span<const Expected> expected);

template <class P>
constexpr Expected expected_of() {
  if constexpr (std::is_same_v<P, Scratch>) {
    return {};
  } else {
    return Parameter<P>::expected;
  }
}

template <class P>
decltype(auto) argument(EValue::List args, size_t index, std::span<std::byte> scratch) {
  if constexpr (std::is_same_v<P, Scratch>) {
    return Scratch(scratch);
  } else {
    return Parameter<P>::get(*args[index], args);
  }
}

/// Not inlined, so that all kernels of one signature share it.
template <class... P>
[[gnu::noinline]] Status call_checked(Status (*function)(P...), EValue::List args, std::span<std::byte> scratch) {
  static constexpr Expected expected[] = {expected_of<P>()...};
  constexpr size_t count = (0 + ... + (std::is_same_v<P, Scratch> ? 0 : 1));
  TAPER_TRY(check_arguments(args, {expected, count}));
  return [&]<size_t... index>(std::index_sequence<index...>) {
    return function(argument<P>(args.first(count), index, scratch)...);
  }
  (std::index_sequence_for<P...>());
}

/// `function` as the `run` of a Kernel.
template <auto function>
Status run(EValue::List args, std::span<std::byte> scratch) {
  return call_checked(function, args, scratch);
}

}  // namespace taper::kernels
