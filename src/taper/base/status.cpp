#include "taper/base/status.h"

namespace taper {

Status::Status(Code code, std::initializer_list<MessagePiece> message) : code_(code) {
  for (const MessagePiece& piece : message) {
    append(piece.text_);
    if (piece.number_) append(*piece.number_);
    if (piece.shape_ == nullptr) continue;
    append("[");
    for (int axis = 0; axis < piece.shape_->rank(); ++axis) {
      if (axis > 0) append(", ");
      append((*piece.shape_)[axis]);
    }
    append("]");
  }
}

Status Status::within(std::initializer_list<MessagePiece> context) const {
  if (ok()) return *this;
  Status wrapped(code_, context);
  wrapped.append(": ");
  wrapped.append(message());
  return wrapped;
}

void Status::append(std::string_view text) {
  for (char letter : text) {
    if (length_ < sizeof(text_)) text_[length_++] = letter;
  }
}

void Status::append(int64_t number) {
  char digits[20];
  size_t first = sizeof(digits);
  uint64_t rest = number < 0 ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
  do {
    digits[--first] = static_cast<char>('0' + rest % 10);
    rest /= 10;
  } while (rest != 0);
  if (number < 0) append("-");
  append(std::string_view(digits + first, sizeof(digits) - first));
}

}  // namespace taper
