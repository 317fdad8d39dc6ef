#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace taper::ir {

/// Splits Python-like text into names, numbers, quoted strings and punctuation. `#` starts a comment.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  bool at_end();
  /// The next character that is not blank, or 0 at the end.
  char peek();
  /// Consumes `token` if it comes next. A word matches only a whole word.
  bool take(std::string_view token);
  void expect(std::string_view token);

  /// Letters, digits, `_` and `.`.
  std::string_view name();
  /// The name that comes next, without consuming it; empty if none does.
  std::string_view peek_name();
  /// An unsigned integer or float, as written.
  std::string_view number();
  std::string quoted();

  [[noreturn]] void fail(std::string_view expected);

  /// Held while parsing something nested, so that damaged text cannot overflow the stack.
  class Nesting {
   public:
    explicit Nesting(Scanner& scanner);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --scanner_.depth_; }

   private:
    Scanner& scanner_;
  };

 private:
  std::string_view text_;
  size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace taper::ir
