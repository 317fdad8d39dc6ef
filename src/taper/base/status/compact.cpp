#include "taper/base/status/compact.h"

#include <cstdarg>

#include "taper/base/status/message.h"

namespace taper {
namespace {

/// A union, so that no constructor has to run at start-up.
constinit union Latest {
  char none;
  Message message;
} latest = {};

}  // namespace

std::string_view Status::message() const { return ok() ? std::string_view() : latest.message.text(); }

namespace compact {
namespace {

MessagePiece next_piece(uint32_t kind, va_list& pieces) {
  if (kind == wide_number) return va_arg(pieces, int64_t);
  const auto word = va_arg(pieces, uintptr_t);
  switch (kind) {
    case c_string: return reinterpret_cast<const char*>(word);
    case text: return *reinterpret_cast<const std::string_view*>(word);
    case dtype: return static_cast<DType>(word);
    case shape: return *reinterpret_cast<const Shape*>(word);
    case signed_word: return static_cast<intptr_t>(word);
    default: return word;
  }
}

/// Not built in `latest`, because a piece may be the message that is there.
Message joined(uint32_t kinds, va_list& pieces) {
  Message message;
  for (; kinds != 0; kinds >>= kind_bits) message.append(next_piece(kinds % (1U << kind_bits), pieces));
  return message;
}

}  // namespace

void describe(uint32_t kinds, ...) {
  va_list pieces;
  va_start(pieces, kinds);
  latest = {.message = joined(kinds, pieces)};
  va_end(pieces);
}

void prefix(uint32_t kinds, ...) {
  va_list pieces;
  va_start(pieces, kinds);
  Message message = joined(kinds, pieces);
  va_end(pieces);
  message.append_cause(latest.message);
  latest.message = message;
}

}  // namespace compact
}  // namespace taper
