#include "taper/ir/text/expression.h"

#include <cctype>
#include <charconv>
#include <cmath>

#include "taper/base/limits.h"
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

class Parser {
 public:
  explicit Parser(Scanner& scanner) : scanner_(scanner) {}

  Expression parse() { return parse_above(0); }

 private:
  Expression parse_call(std::string_view function) {
    if (function == "Symbol" || function == "Float") {
      const std::string text = scanner_.quoted();
      while (scanner_.take(",")) {  // Assumptions, such as positive=True. The range says as much.
        scanner_.name();
        scanner_.expect("=");
        scanner_.name();
      }
      scanner_.expect(")");
      return function == "Float" ? parse_number(text) : Expression{.kind = Kind::name, .name = text};
    }
    std::vector<Expression> operands;
    do {
      operands.push_back(parse_above(0));
    } while (scanner_.take(","));
    scanner_.expect(")");
    if ((function == "Integer" || function == "Identity") && operands.size() == 1) return std::move(operands.front());
    return call(function, std::move(operands));
  }

  Expression parse_named() {
    std::string name(scanner_.name());
    if (name == "True" || name == "true") return {.integer = 1};
    if (name == "False" || name == "false") return {.integer = 0};
    if (name == "inf" || name == "oo" || name == "nan")
      return {.kind = Kind::real, .real = name == "nan" ? NAN : INFINITY};
    while (true) {
      if (scanner_.take("()")) {
        name += "()";
      } else if (scanner_.take("(")) {
        return parse_call(name);
      } else if (scanner_.take("[")) {
        name += scanner_.peek() == '\'' ? "['" + scanner_.quoted() + "']" : "[" + std::string(scanner_.number()) + "]";
        scanner_.expect("]");
      } else if (scanner_.peek() == '.') {
        name += scanner_.name();
      } else {
        return {.kind = Kind::name, .name = std::move(name)};
      }
    }
  }

  Expression parse_operand() {
    // This also bounds the depth of the tree, which grows with each operator in a row.
    require(++operands_ <= limits::expression_operands, "an expression has more than {} operands",
            limits::expression_operands);
    if (scanner_.take("not")) return call("Not", {parse_above(not_precedence)});
    const bool negative = scanner_.take("-");
    if (std::isdigit(static_cast<unsigned char>(scanner_.peek())) != 0) {
      return parse_number((negative ? "-" : "") + std::string(scanner_.number()));
    }
    if (negative) {
      Expression operand = parse_above(sign_precedence);
      if (operand.kind == Kind::real) return {.kind = Kind::real, .real = -operand.real};
      return call("Mul", {{.integer = -1}, std::move(operand)});
    }
    if (!scanner_.take("(")) return parse_named();
    Expression inner = parse_above(0);
    scanner_.expect(")");
    return inner;
  }

  const Infix* take_infix(int precedence) {
    for (const Infix& infix : infixes) {
      if (Scanner ahead = scanner_; ahead.take(infix.token)) {
        return infix.precedence > precedence && scanner_.take(infix.token) ? &infix : nullptr;
      }
    }
    return nullptr;
  }

  /// An expression whose operators all bind tighter than `precedence`.
  Expression parse_above(int precedence) {
    const Scanner::Nesting nesting(scanner_);
    Expression left = parse_operand();
    while (const Infix* infix = take_infix(precedence)) {
      std::vector<Expression> operands;
      operands.push_back(std::move(left));
      operands.push_back(parse_above(infix->precedence));
      left = call(infix->function, std::move(operands));
    }
    return left;
  }

  Scanner& scanner_;
  int operands_ = 0;
};

}  // namespace

Expression parse_expression(Scanner& scanner) { return Parser(scanner).parse(); }

Expression parse_expression(std::string_view text) {
  Scanner scanner(text);
  Expression expression = parse_expression(scanner);
  if (!scanner.at_end()) scanner.fail("the end of the expression");
  return expression;
}

}  // namespace taper::ir
