#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "taper/base/dtype.h"
#include "taper/base/shape.h"

namespace taper {

enum class Code : uint8_t {
  ok,
  invalid_program,   ///< The file is damaged, or is not what it claims to be.
  invalid_argument,  ///< An input, or a value computed from one, is not acceptable.
  unsupported,       ///< Well formed, but this build cannot run it.
  out_of_memory,
};

/// One part of an error message: text, an integer, a dtype or a shape.
class MessagePiece {
 public:
  MessagePiece(std::string_view text) : text_(text) {}
  MessagePiece(const char* text) : text_(text) {}
  MessagePiece(DType dtype) : text_(name_of(dtype)) {}
  MessagePiece(std::integral auto number) : number_(static_cast<int64_t>(number)) {}
  MessagePiece(const Shape& shape) : shape_(&shape) {}

 private:
  friend class Status;
  std::string_view text_;
  std::optional<int64_t> number_;
  const Shape* shape_ = nullptr;
};

/// The outcome of work in the parts that have no heap and no exceptions. It carries its own message.
class [[nodiscard]] Status {
 public:
  Status() { text_[0] = '\0'; }
  Status(Code code, std::initializer_list<MessagePiece> message);

  bool ok() const { return code_ == Code::ok; }
  Code code() const { return code_; }
  std::string_view message() const { return {text_, length_}; }

  /// This failure, with `context` and a colon in front of its message.
  Status within(std::initializer_list<MessagePiece> context) const;

 private:
  void append(std::string_view text);
  void append(int64_t number);

  Code code_ = Code::ok;
  uint8_t length_ = 0;
  char text_[254];
};

template <class... Pieces>
[[gnu::cold]] Status fail(Code code, const Pieces&... message) {
  return Status(code, {MessagePiece(message)...});
}

/// A `T`, or the failure that prevented it.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(const Status& failure) : status_(failure) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  std::optional<T> value_;
  Status status_;
};

}  // namespace taper

#define TAPER_JOIN_EXPANDED(a, b) a##b
#define TAPER_JOIN(a, b) TAPER_JOIN_EXPANDED(a, b)

/// Returns a failed Status to the caller.
#define TAPER_TRY(...)                                                                      \
  do {                                                                                      \
    if (::taper::Status taper_tried = (__VA_ARGS__); !taper_tried.ok()) return taper_tried; \
  } while (false)

/// Returns a failed Result's Status to the caller, or else moves its value into `target`, which may be a declaration.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TAPER_ASSIGN(target, ...)                                                                     \
  auto TAPER_JOIN(taper_result_, __LINE__) = (__VA_ARGS__);                                           \
  if (!TAPER_JOIN(taper_result_, __LINE__).ok()) return TAPER_JOIN(taper_result_, __LINE__).status(); \
  target = std::move(*TAPER_JOIN(taper_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

/// Returns a failure with that Code and message unless `condition` holds.
#define TAPER_CHECK(condition, code, ...)                                     \
  do {                                                                        \
    if (!(condition)) return ::taper::fail(::taper::Code::code, __VA_ARGS__); \
  } while (false)
