#include "taper/base/status/message.h"

#include <cstring>

namespace taper {

void Message::append(const MessagePiece& piece) {
  append_text(piece.text_);
  if (piece.number_) append_number(*piece.number_);
  if (piece.shape_ == nullptr) return;
  append_text("[");
  for (int axis = 0; axis < piece.shape_->rank(); ++axis) {
    if (axis > 0) append_text(", ");
    append_number((*piece.shape_)[axis]);
  }
  append_text("]");
}

void Message::append_cause(const Message& inner) {
  append_text(": ");
  append_text(inner.text());
}

void Message::append_text(std::string_view text) {
  constexpr std::string_view ellipsis = "...";
  for (const char letter : text) {
    if (length_ < sizeof(text_))
      text_[length_++] = letter;
    else
      std::memcpy(text_ + sizeof(text_) - ellipsis.size(), ellipsis.data(), ellipsis.size());
  }
}

void Message::append_number(int64_t number) {
  char digits[20];
  size_t first = sizeof(digits);
  uint64_t rest = number < 0 ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
  do {
    digits[--first] = static_cast<char>('0' + rest % 10);
    rest /= 10;
  } while (rest != 0);
  if (number < 0) append_text("-");
  append_text({digits + first, sizeof(digits) - first});
}

}  // namespace taper
