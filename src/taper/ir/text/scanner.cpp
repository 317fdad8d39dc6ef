#include "taper/ir/text/scanner.h"

#include <algorithm>
#include <cctype>

#include "taper/base/limits.h"
#include "taper/support/error.h"

namespace taper::ir {
namespace {

bool is_name_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace

bool Scanner::at_end() {
  while (position_ < text_.size()) {
    if (text_[position_] == '#') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (std::isspace(static_cast<unsigned char>(text_[position_])) != 0) {
      ++position_;
    } else {
      return false;
    }
  }
  return true;
}

char Scanner::peek() { return at_end() ? '\0' : text_[position_]; }

bool Scanner::take(std::string_view token) {
  if (at_end() || !text_.substr(position_).starts_with(token)) return false;
  if (std::isalpha(static_cast<unsigned char>(token.front())) != 0 && peek_name() != token) return false;
  position_ += token.size();
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!take(token)) fail(fmt::format("'{}'", token));
}

std::string_view Scanner::peek_name() {
  if (at_end()) return {};
  const std::string_view rest = text_.substr(position_);
  return rest.substr(0, std::find_if_not(rest.begin(), rest.end(), is_name_letter) - rest.begin());
}

std::string_view Scanner::name() {
  const std::string_view found = peek_name();
  if (found.empty()) fail("a name");
  position_ += found.size();
  return found;
}

std::string_view Scanner::number() {
  if (!is_digit(peek())) fail("a number");
  const size_t start = position_;
  for (; position_ < text_.size(); ++position_) {
    const char c = text_[position_];
    const bool exponent_sign = (c == '-' || c == '+') && text_[position_ - 1] == 'e';
    if (!is_digit(c) && c != '.' && c != 'e' && !exponent_sign) break;
  }
  return text_.substr(start, position_ - start);
}

std::string Scanner::quoted() {
  const char quote = peek();
  if (quote != '"' && quote != '\'') fail("a string");
  std::string result;
  for (++position_; position_ < text_.size() && text_[position_] != quote; ++position_) {
    if (text_[position_] == '\\' && position_ + 1 < text_.size()) ++position_;
    result += text_[position_];
  }
  expect({&quote, 1});
  return result;
}

void Scanner::fail(std::string_view expected) {
  if (at_end()) refuse("expected {} at the end of the text", expected);
  const auto line = 1 + std::count(text_.begin(), text_.begin() + static_cast<ptrdiff_t>(position_), '\n');
  const std::string_view rest = text_.substr(position_, 30);
  refuse("line {}: expected {} at '{}'", line, expected, rest.substr(0, rest.find('\n')));
}

Scanner::Nesting::Nesting(Scanner& scanner) : scanner_(scanner) {
  require(++scanner.depth_ <= limits::text_depth, "the text nests deeper than {} levels", limits::text_depth);
}

}  // namespace taper::ir
