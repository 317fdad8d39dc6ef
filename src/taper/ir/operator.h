#pragma once

#include <string_view>
#include <type_traits>

#include "taper/ir/argument.h"

namespace taper::ir {

/// What every stage may know about an operator without knowing which one it is.
struct Traits {
  /// It stays even when nothing uses its results.
  bool has_effect = false;
  /// A result of the first argument's type is that argument.
  bool identity_if_same_type = false;
  /// Its last argument is a new symbol. The node gives it a value: a size of its first result, or else that result.
  bool defines_size = false;
};

/// A core operator: one that a graph may hold. Define one with `Op`.
class Operator {
 public:
  /// "aten.linear"
  std::string_view name() const { return name_; }
  std::vector<std::string_view> argument_names() const;
  const Traits& traits() const { return traits_; }

  /// The results' types. Refuses arguments that do not fit.
  virtual Types infer(const Arguments& arguments) const = 0;

  /// The plain kernel that computes it, or empty if it has none.
  std::string_view kernel() const { return kernel_; }
  /// What that kernel takes before its outputs.
  virtual Arguments kernel_arguments(const Arguments& arguments) const = 0;

  /// Builds the same results from simpler operators. Empty if it has no decomposition for these arguments.
  virtual Values decompose(const Arguments& arguments) const = 0;

 protected:
  constexpr Operator(std::string_view name, std::string_view argument_names, std::string_view kernel, Traits traits)
      : name_(name), argument_names_(argument_names), kernel_(kernel), traits_(traits) {}
  ~Operator() = default;

  /// Adds a node through the innermost Builder.
  Values emit(Arguments arguments) const;

 private:
  std::string_view name_;
  std::string_view argument_names_;
  std::string_view kernel_;
  Traits traits_;
};

template <class... Fields>
Arguments pack_fields(const Fields&... fields) {
  Arguments arguments;
  arguments.reserve(sizeof...(fields));
  (arguments.emplace_back(fields), ...);
  return arguments;
}

void require_argument_count(const Arguments& arguments, size_t count);

template <class... Fields>
void unpack_fields(const Arguments& arguments, Fields&... fields) {
  require_argument_count(arguments, sizeof...(fields));
  size_t next = 0;
  (read(arguments[next++], fields), ...);
}

/// Ends a struct of an operator's arguments by listing them in order.
#define TAPER_ARGUMENTS(...)                                                            \
  static constexpr std::string_view names = #__VA_ARGS__;                               \
  ::taper::ir::Arguments pack() const { return ::taper::ir::pack_fields(__VA_ARGS__); } \
  void unpack(const ::taper::ir::Arguments& from) { ::taper::ir::unpack_fields(from, __VA_ARGS__); }

/// An operator whose arguments are the fields of `Args`. `Results` is Value, or Values for any other count.
/// Calling it adds a node: `linear({x, weight, bias})`.
template <class Args, class Results = Value>
class Op final : public Operator {
  static constexpr bool single = std::is_same_v<Results, Value>;

 public:
  struct Definition {
    std::string_view name;
    std::conditional_t<single, Type, Types> (*infer)(const Args&);
    std::string_view kernel = {};
    /// Only where the kernel's arguments differ from the operator's.
    Arguments (*kernel_arguments)(const Args&) = nullptr;
    /// May return nothing, for arguments that it cannot express.
    Results (*decompose)(const Args&) = nullptr;
    Traits traits = {};
  };

  constexpr Op(Definition definition)
      : Operator(definition.name, Args::names, definition.kernel, definition.traits), definition_(definition) {}

  Results operator()(const Args& args) const {
    if constexpr (single)
      return emit(args.pack()).front();
    else
      return emit(args.pack());
  }

  static Args unpack(const Arguments& arguments) {
    Args args{};
    args.unpack(arguments);
    return args;
  }

  Types infer(const Arguments& arguments) const override { return {definition_.infer(unpack(arguments))}; }

  Arguments kernel_arguments(const Arguments& arguments) const override {
    return definition_.kernel_arguments ? definition_.kernel_arguments(unpack(arguments)) : arguments;
  }

  Values decompose(const Arguments& arguments) const override {
    if (!definition_.decompose) return {};
    Results results = definition_.decompose(unpack(arguments));
    if constexpr (single)
      return results ? Values{results} : Values{};
    else
      return results;
  }

 private:
  Definition definition_;
};

}  // namespace taper::ir
