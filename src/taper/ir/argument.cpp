#include "taper/ir/argument.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "taper/ir/sizes/bindings.h"
#include "taper/support/error.h"

namespace taper::ir {
namespace {

template <class T>
const T& expect(const Argument& argument, std::string_view expected) {
  const T* held = argument.get<T>();
  if (held == nullptr) refuse("expected {}, got {}", expected, kind_of(argument));
  return *held;
}

/// An archive gives an empty list any element type.
bool is_empty_list(const Argument& argument) {
  const auto is_empty = [](const auto* list) { return list != nullptr && list->empty(); };
  return is_empty(argument.get<Values>()) || is_empty(argument.get<Dims>()) || is_empty(argument.get<Reals>());
}

Values with_nulls(const MaybeValues& values) {
  Values result;
  for (const MaybeValue& value : values) result.push_back(value.value_or(Value()));
  return result;
}

}  // namespace

Argument::Argument() = default;
Argument::Argument(std::nullopt_t) {}
Argument::Argument(bool value) : variant_(value) {}
Argument::Argument(int value) : variant_(Dim(value)) {}
Argument::Argument(int64_t value) : variant_(Dim(value)) {}
Argument::Argument(const Dim& value) : variant_(value) {}
Argument::Argument(double value) : variant_(value) {}
Argument::Argument(const char* value) : variant_(std::string(value)) {}
Argument::Argument(const std::string& value) : variant_(value) {}
Argument::Argument(DType value) : variant_(value) {}
Argument::Argument(Value value) : variant_(value) {}
Argument::Argument(const Values& values) : variant_(values) {}
Argument::Argument(const MaybeValues& values) : variant_(with_nulls(values)) {}
Argument::Argument(const Dims& values) : variant_(values) {}
Argument::Argument(const Ints& values) : variant_(to_dims(values)) {}
Argument::Argument(const Reals& values) : variant_(values) {}
Argument::Argument(const Subgraph& graph) : variant_(graph) {}
Argument::Argument(RuntimeNumber number) : variant_(number) {}
Argument::Argument(const Argument& other) = default;
Argument::Argument(Argument&& other) noexcept = default;
Argument& Argument::operator=(const Argument& other) = default;
Argument& Argument::operator=(Argument&& other) noexcept = default;
Argument::~Argument() = default;

std::span<Value> Argument::values() {
  if (auto* value = std::get_if<Value>(&variant_)) return {value, 1};
  if (auto* list = std::get_if<Values>(&variant_)) return *list;
  if (auto* number = std::get_if<RuntimeNumber>(&variant_)) return {&number->value, 1};
  return {};
}

std::span<const Value> Argument::values() const { return const_cast<Argument*>(this)->values(); }

std::span<const Dim> Argument::dims() const {
  if (const auto* dim = get<Dim>()) return {dim, 1};
  if (const auto* list = get<Dims>()) return *list;
  return {};
}

bool operator==(const Argument& a, const Argument& b) {
  const auto* x = a.get<double>();
  const auto* y = b.get<double>();
  if (x != nullptr && y != nullptr) return std::bit_cast<uint64_t>(*x) == std::bit_cast<uint64_t>(*y);
  return a.variant_ == b.variant_;
}

std::string_view kind_of(const Argument& argument) {
  if (argument.is_none()) return "None";
  if (argument.get<bool>()) return "a bool";
  if (const auto* dim = argument.get<Dim>()) return dim->is_static() ? "an integer" : "a dynamic size";
  if (argument.get<double>()) return "a float";
  if (argument.get<std::string>()) return "a string";
  if (argument.get<DType>()) return "a dtype";
  if (argument.get<Value>()) return "a tensor";
  if (argument.get<Values>()) return "a list of tensors";
  if (argument.get<Dims>()) return "a list of integers";
  if (argument.get<Reals>()) return "a list of floats";
  if (argument.get<Subgraph>()) return "a graph";
  return "a number that is known only at run time";
}

void read(const Argument& from, Argument& to) { to = from; }
void read(const Argument& from, std::string& to) { to = expect<std::string>(from, "a string"); }
void read(const Argument& from, DType& to) { to = expect<DType>(from, "a dtype"); }
void read(const Argument& from, Subgraph& to) { to = expect<Subgraph>(from, "a graph"); }
void read(const Argument& from, int64_t& to) { to = from.as<Dim>().value(); }

void read(const Argument& from, bool& to) {
  to = from.get<Dim>() != nullptr ? from.as<int64_t>() != 0 : expect<bool>(from, "a bool");
}

void read(const Argument& from, Dim& to) {
  to = from.get<bool>() != nullptr ? Dim(from.as<bool>() ? 1 : 0) : expect<Dim>(from, "an integer");
}

void read(const Argument& from, double& to) {
  const bool integral = from.get<Dim>() != nullptr || from.get<bool>() != nullptr;
  to = integral ? static_cast<double>(from.as<int64_t>()) : expect<double>(from, "a constant number");
}

void read(const Argument& from, Value& to) {
  to = expect<Value>(from, "a tensor");
  require(to, "expected a tensor, got None");
}

void read(const Argument& from, Values& to) {
  to = is_empty_list(from) ? Values() : expect<Values>(from, "a list of tensors");
  require(std::find(to.begin(), to.end(), Value()) == to.end(), "expected a list of tensors, got one with None in it");
}

void read(const Argument& from, MaybeValues& to) {
  to.clear();
  if (is_empty_list(from)) return;
  for (const Value value : expect<Values>(from, "a list of tensors")) to.push_back(value ? value : MaybeValue());
}

void read(const Argument& from, Dims& to) {
  if (const auto* only = from.get<Dim>()) {
    to = {*only};
  } else {
    to = is_empty_list(from) ? Dims() : expect<Dims>(from, "a list of integers");
  }
}

void read(const Argument& from, Ints& to) {
  to.clear();
  for (const Dim& dim : from.as<Dims>()) to.push_back(dim.value());
}

void read(const Argument& from, Reals& to) {
  if (const auto* reals = from.get<Reals>()) {
    to = *reals;
    return;
  }
  const auto integers = from.as<Ints>();
  to.assign(integers.begin(), integers.end());
}

}  // namespace taper::ir
