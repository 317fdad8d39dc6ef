#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>

#include "taper/base/dtype.h"
#include "taper/base/shape.h"

namespace taper {

/// One part of an error message: text, an integer, a dtype or a shape.
class MessagePiece {
 public:
  MessagePiece(std::string_view text) : text_(text) {}
  MessagePiece(const char* text) : text_(text) {}
  MessagePiece(DType dtype) : text_(name_of(dtype)) {}
  MessagePiece(std::integral auto number) : number_(static_cast<int64_t>(number)) {}
  MessagePiece(const Shape& shape) : shape_(&shape) {}

 private:
  friend class Message;
  std::string_view text_;
  std::optional<int64_t> number_;
  const Shape* shape_ = nullptr;
};

/// An error message that needs no heap. One that is too long for it ends in "...".
class Message {
 public:
  std::string_view text() const { return {text_, length_}; }

  void append(const MessagePiece& piece);
  /// Takes what is here so far as the context of `inner`.
  void append_cause(const Message& inner);

 private:
  void append_text(std::string_view text);
  void append_number(int64_t number);

  uint8_t length_ = 0;
  char text_[254];
};

}  // namespace taper
