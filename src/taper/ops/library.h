#pragma once

#include <unordered_map>
#include <utility>

#include "taper/ops/vocabulary.h"

namespace taper::ops {

/// How an ATen operator's results share memory with its first tensor. Import needs it to follow in-place writes.
enum class Aliasing : uint8_t {
  none,
  always,
  /// A view where the strides allow one and otherwise a copy, like `reshape` and `contiguous`.
  if_possible,
  /// A view if there is one operand and its elements are only moved, like `einsum`.
  if_only_moved,
  /// A view that shows other numbers than its memory holds, like `conj`. Import refuses to follow a write.
  transformed,
  /// A view that addresses the argument's storage, like `as_strided`. Import accepts only a row-major argument.
  storage,
};

/// Whether a definition is for calls with a complex tensor among their arguments. See complex.h.
enum class Domain : uint8_t { real, complex };

/// An operator as an archive spells it. It lives only during import, which expands it into core operators.
class AtenOperator {
 public:
  struct Parameter {
    std::string_view name;
    std::optional<Argument> default_value;
  };

  template <class Result, class... Parameters>
  AtenOperator(std::string_view parameters, Aliasing aliasing, Result (*expansion)(Parameters...))
      : parameters_(parameters),
        aliasing_(aliasing),
        expansion_(reinterpret_cast<Erased>(expansion)),
        invoke_(invoke<Result, Parameters...>) {}

  /// "self, other, alpha=1"
  std::string_view signature() const { return parameters_; }
  std::vector<Parameter> parameters() const;
  Aliasing aliasing() const { return aliasing_; }

  /// Builds the results, flattened, from one argument for each parameter.
  Values expand(const Arguments& arguments) const;

  /// This operator on a complex first argument, where it acts on the real and the imaginary parts apart.
  AtenOperator by_parts() const;

 private:
  using Erased = void (*)();

  template <class Result, class... Parameters>
  static Values invoke(Erased erased, const Arguments& arguments) {
    require_argument_count(arguments, sizeof...(Parameters));
    const auto expansion = reinterpret_cast<Result (*)(Parameters...)>(erased);
    return [&]<size_t... i>(std::index_sequence<i...>) {
      return Values{expansion(arguments[i].template as<std::remove_cvref_t<Parameters>>()...)};
    }
    (std::index_sequence_for<Parameters...>());
  }

  std::string_view parameters_;
  Aliasing aliasing_;
  bool by_parts_ = false;
  Erased expansion_;
  Values (*invoke_)(Erased, const Arguments&);
};

/// Every operator, by name.
class Library {
 public:
  static const Library& get();

  const Operator* find_core(std::string_view name) const;
  /// `name` is like "aten.add.Tensor".
  const AtenOperator* find_aten(const std::string& name, Domain domain = Domain::real) const;
  const std::unordered_map<std::string_view, const Operator*>& core_operators() const { return core_; }
  const std::unordered_map<std::string, AtenOperator>& aten_operators(Domain domain) const {
    return aten_[static_cast<size_t>(domain)];
  }

  void add(std::initializer_list<const Operator*> operators);

  /// Defines ATen operators by a function or a plain lambda that returns a Value or Values.
  ///
  /// `schema` is like "add.Tensor|add.Scalar(self, other, alpha=1)": the names, with `.default` and `aten::` implied,
  /// then PyTorch's parameter names and defaults. Leave out layout, device, pin_memory, memory_format and non_blocking.
  /// In-place forms (`add_`) and the copying forms of views (`view_copy`) are derived and need no definition.
  template <class Expansion>
  void define(std::string_view schema, Expansion expansion, Aliasing aliasing = Aliasing::none) {
    add(names_in(schema), {parameters_in(schema), aliasing, +expansion}, Domain::real);
  }
  template <class Expansion>
  void define_complex(std::string_view schema, Expansion expansion, Aliasing aliasing = Aliasing::none) {
    add(names_in(schema), {parameters_in(schema), aliasing, +expansion}, Domain::complex);
  }
  /// Extends operators that are already defined, and linear in their first argument, to complex tensors.
  void define_by_parts(std::string_view names);
  void add(std::string_view names, const AtenOperator& op, Domain domain);

 private:
  Library();
  static std::string_view names_in(std::string_view schema);
  static std::string_view parameters_in(std::string_view schema);

  std::unordered_map<std::string_view, const Operator*> core_;
  std::unordered_map<std::string, AtenOperator> aten_[2];
};

const Operator* find_core_operator(std::string_view name);

}  // namespace taper::ops
