#pragma once

#include <functional>
#include <string>
#include <vector>

#include "taper/ir/sizes/dim.h"
#include "taper/ir/text/scanner.h"

namespace taper::ir {

/// Arithmetic on sizes and numbers, as written by SymPy (`Add(Symbol('s0'), Integer(1))`) or Python (`s0 + 1`).
/// Both spellings parse to the same tree, which uses SymPy's names.
struct Expression {
  enum class Kind : uint8_t { integer, real, name, call };
  Kind kind = Kind::integer;
  int64_t integer = 0;
  double real = 0;
  /// The function of a call, or the name, with any subscripts: `L['x'].size()[0]`.
  std::string name;
  std::vector<Expression> operands;
};

Expression parse_expression(Scanner& scanner);
Expression parse_expression(std::string_view text);

using NameResolver = std::function<std::optional<Dim>(const std::string&)>;

/// The expression as a size, with a condition as 0 or 1. Nothing if a name is unknown, or a size cannot express it.
std::optional<Dim> to_size(const Expression& expression, const NameResolver& resolve);

}  // namespace taper::ir
