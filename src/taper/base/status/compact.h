#pragma once

// Status and `fail` on a machine with no operating system. Include "taper/base/status.h".
//
// A full Status carries its message, and each `fail` spells out the pieces of one. That is a sixth of the runtime's
// code and most of its stack. Here a Status is only its Code, and the latest failure's message is in one static buffer.

#include <string_view>
#include <type_traits>

#include "taper/base/dtype.h"
#include "taper/base/shape.h"
#include "taper/base/status/code.h"

namespace taper {
namespace compact {

/// How a piece is passed: a wide number as itself, and any other as a word. A list of kinds starts in the low bits.
enum Kind : uint8_t { c_string = 1, text, dtype, shape, signed_word, unsigned_word, wide_number };
constexpr int kind_bits = 3;

/// Sets the message.
void describe(uint32_t kinds, ...);
/// Puts the pieces and a colon in front of it.
void prefix(uint32_t kinds, ...);

template <class T>
constexpr Kind kind_of = std::is_convertible_v<const T&, const char*> ? c_string
                         : std::is_same_v<T, std::string_view>        ? text
                         : std::is_same_v<T, DType>                   ? dtype
                         : std::is_same_v<T, Shape>                   ? shape
                         : sizeof(T) > sizeof(uintptr_t)              ? wide_number
                         : std::is_signed_v<T>                        ? signed_word
                                                                      : unsigned_word;

template <class... Pieces>
consteval uint32_t kinds_of() {
  static_assert(sizeof...(Pieces) * kind_bits <= 32, "the message has too many pieces");
  uint32_t kinds = 0;
  int shift = -kind_bits;
  ((kinds |= uint32_t{kind_of<Pieces>} << (shift += kind_bits)), ...);
  return kinds;
}

template <class T>
[[gnu::always_inline]] inline auto passed(const T& piece) {
  if constexpr (kind_of<T> == c_string)
    return reinterpret_cast<uintptr_t>(static_cast<const char*>(piece));
  else if constexpr (kind_of<T> == text || kind_of<T> == shape)
    return reinterpret_cast<uintptr_t>(&piece);
  else
    return static_cast<std::conditional_t<kind_of<T> == wide_number, int64_t, uintptr_t>>(piece);
}

/// What `within` takes: up to five pieces, none of them a wide number.
struct Context {
  template <class... Pieces>
  [[gnu::always_inline]] Context(const Pieces&... pieces) : kinds(kinds_of<Pieces...>()), words{passed(pieces)...} {}

  uint32_t kinds;
  uintptr_t words[5];
};

}  // namespace compact

class [[nodiscard]] Status {
 public:
  explicit Status(Code code) : code_(code) {}
  Status() = default;

  bool ok() const { return code_ == Code::ok; }
  Code code() const { return code_; }
  /// Until the next failure.
  std::string_view message() const;

  [[gnu::always_inline]] Status within(const compact::Context& context) const {
    if (ok()) return *this;
    const auto& [first, second, third, fourth, fifth] = context.words;
    if (context.kinds >> (2 * compact::kind_bits) == 0)
      compact::prefix(context.kinds, first, second);
    else
      compact::prefix(context.kinds, first, second, third, fourth, fifth);
    return *this;
  }

 private:
  Code code_ = Code::ok;
};

template <class... Pieces>
[[gnu::always_inline]] inline Status fail(Code code, const Pieces&... message) {
  compact::describe(compact::kinds_of<Pieces...>(), compact::passed(message)...);
  return Status(code);
}

}  // namespace taper
