#include "taper/ir/text/expression.h"

#include <cctype>
#include <charconv>
#include <cmath>

#include "taper/support/error.h"

namespace taper::ir {
namespace {

using Kind = Expression::Kind;

struct Infix {
  std::string_view token;
  std::string_view function;
  int precedence;
};

constexpr int not_precedence = 3;
constexpr int sign_precedence = 7;
constexpr int max_chain = 1000;

// A token comes before any that it starts with.
constexpr Infix infixes[] = {
    {"or", "Or", 1},
    {"and", "And", 2},
    {"==", "Equality", 4},
    {"!=", "Unequality", 4},
    {">=", "GreaterThan", 4},
    {"<=", "LessThan", 4},
    {">", "StrictGreaterThan", 4},
    {"<", "StrictLessThan", 4},
    {"+", "Add", 5},
    {"-", "Sub", 5},
    {"**", "Pow", 8},
    {"*", "Mul", 6},
    {"//", "FloorDiv", 6},
    {"/", "FloatTrueDiv", 6},
    {"%", "Mod", 6},
};

constexpr std::pair<std::string_view, std::string_view> synonyms[] = {
    {"min", "Min"},
    {"torch.sym_min", "Min"},
    {"max", "Max"},
    {"torch.sym_max", "Max"},
    {"abs", "Abs"},
    {"int", "TruncToInt"},
    {"math.trunc", "TruncToInt"},
    {"math.floor", "FloorToInt"},
    {"floor", "FloorToInt"},
    {"math.ceil", "CeilToInt"},
    {"ceiling", "CeilToInt"},
    {"round", "RoundToInt"},
    {"float", "ToFloat"},
    {"torch.sym_float", "ToFloat"},
    {"Eq", "Equality"},
    {"Ne", "Unequality"},
    {"PythonMod", "Mod"},
    {"CleanDiv", "FloorDiv"},
    {"PowByNatural", "Pow"},
    {"FloatPow", "Pow"},
    {"IntTrueDiv", "FloatTrueDiv"},
    {"Rational", "FloatTrueDiv"},
};

Expression call(std::string_view function, std::vector<Expression> operands) {
  for (const auto& [synonym, name] : synonyms) {
    if (function == synonym) function = name;
  }
  return {.kind = Kind::call, .name = std::string(function), .operands = std::move(operands)};
}

Expression parse_number(std::string_view text) {
  Expression number;
  const char* end = text.data() + text.size();
  if (const auto [stop, error] = std::from_chars(text.data(), end, number.integer);
      stop == end && error == std::errc()) {
    return number;
  }
  const auto [stop, error] = std::from_chars(text.data(), end, number.real);
  require(stop == end && error == std::errc(), "expected a number, got '{}'", text);
  number.kind = Kind::real;
  return number;
}

Expression parse_above(Scanner& scanner, int precedence);

Expression parse_call(Scanner& scanner, std::string_view function) {
  if (function == "Symbol" || function == "Float") {
    const std::string text = scanner.quoted();
    while (scanner.take(",")) {  // Assumptions, such as positive=True. The range says as much.
      scanner.name();
      scanner.expect("=");
      scanner.name();
    }
    scanner.expect(")");
    return function == "Float" ? parse_number(text) : Expression{.kind = Kind::name, .name = text};
  }
  std::vector<Expression> operands;
  do {
    operands.push_back(parse_expression(scanner));
  } while (scanner.take(","));
  scanner.expect(")");
  if ((function == "Integer" || function == "Identity") && operands.size() == 1) return std::move(operands.front());
  return call(function, std::move(operands));
}

Expression parse_named(Scanner& scanner) {
  std::string name(scanner.name());
  if (name == "True" || name == "true") return {.integer = 1};
  if (name == "False" || name == "false") return {.integer = 0};
  if (name == "inf" || name == "oo" || name == "nan")
    return {.kind = Kind::real, .real = name == "nan" ? NAN : INFINITY};
  while (true) {
    if (scanner.take("()")) {
      name += "()";
    } else if (scanner.take("(")) {
      return parse_call(scanner, name);
    } else if (scanner.take("[")) {
      name += scanner.peek() == '\'' ? "['" + scanner.quoted() + "']" : "[" + std::string(scanner.number()) + "]";
      scanner.expect("]");
    } else if (scanner.peek() == '.') {
      name += scanner.name();
    } else {
      return {.kind = Kind::name, .name = std::move(name)};
    }
  }
}

Expression parse_operand(Scanner& scanner) {
  if (scanner.take("not")) return call("Not", {parse_above(scanner, not_precedence)});
  const bool negative = scanner.take("-");
  if (std::isdigit(static_cast<unsigned char>(scanner.peek())) != 0) {
    return parse_number((negative ? "-" : "") + std::string(scanner.number()));
  }
  if (negative) {
    Expression operand = parse_above(scanner, sign_precedence);
    if (operand.kind == Kind::real) return {.kind = Kind::real, .real = -operand.real};
    return call("Mul", {{.integer = -1}, std::move(operand)});
  }
  if (!scanner.take("(")) return parse_named(scanner);
  Expression inner = parse_expression(scanner);
  scanner.expect(")");
  return inner;
}

const Infix* take_infix(Scanner& scanner, int precedence) {
  for (const Infix& infix : infixes) {
    if (Scanner ahead = scanner; ahead.take(infix.token)) {
      return infix.precedence > precedence && scanner.take(infix.token) ? &infix : nullptr;
    }
  }
  return nullptr;
}

/// An expression whose operators all bind tighter than `precedence`.
Expression parse_above(Scanner& scanner, int precedence) {
  const Scanner::Nesting nesting(scanner);
  Expression left = parse_operand(scanner);
  int length = 0;
  while (const Infix* infix = take_infix(scanner, precedence)) {
    require(++length <= max_chain, "an expression has more than {} operators in a row", max_chain);
    std::vector<Expression> operands;
    operands.push_back(std::move(left));
    operands.push_back(parse_above(scanner, infix->precedence));
    left = call(infix->function, std::move(operands));
  }
  return left;
}

}  // namespace

Expression parse_expression(Scanner& scanner) { return parse_above(scanner, 0); }

Expression parse_expression(std::string_view text) {
  Scanner scanner(text);
  Expression expression = parse_expression(scanner);
  if (!scanner.at_end()) scanner.fail("the end of the expression");
  return expression;
}

}  // namespace taper::ir
