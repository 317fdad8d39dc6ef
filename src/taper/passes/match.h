#pragma once

// What patterns share to take expressions apart.

#include <array>

#include "taper/ir/node.h"
#include "taper/ops/operand.h"

namespace taper::passes {

using namespace ops;  // NOLINT(google-build-using-namespace)

/// Like `produced_by`, but only if nothing else uses the value, so that its producer goes away with the rewrite.
template <class Args>
std::optional<Args> only_from(Value value, const Op<Args>& op) {
  return value.has_one_use() ? produced_by(value, op) : std::nullopt;
}

/// The number in every element of a constant, if there is one.
std::optional<double> uniform_value(Value value);
/// Whether a constant of a formula is the expected one, as closely as float32 and people's typing allow.
bool is_about(double found, double expected);

/// Both readings of a commutative operator's arguments.
inline std::array<Binary, 2> either_order(const Binary& args) { return {args, Binary{args.b, args.a}}; }

/// `term + number`
struct Offset {
  Value term;
  double number;
};
std::optional<Offset> as_offset(Value value);

/// `coefficient * factors[0] * factors[1] * ...`
struct Product {
  double coefficient = 1;
  Values factors;
};
/// Takes apart products and divisions by numbers, down to the values that have other uses.
Product as_product(Value value);
/// The same for a node's result, however many uses that has.
Product as_product(const Node& root);

}  // namespace taper::passes
