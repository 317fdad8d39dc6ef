#include "taper/firmware/small_status/small_status.h"

#include <cstdarg>

namespace taper {
namespace {

/// A union, so that no constructor has to run at start-up.
constinit union Latest {
  char none;
  FullStatus failure;
} latest = {};

}  // namespace

std::string_view Status::message() const { return ok() ? std::string_view() : latest.failure.message(); }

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
FullStatus joined(uint32_t kinds, va_list& pieces) {
  FullStatus failure;
  for (; kinds != 0; kinds >>= kind_bits)
    failure = FullStatus(Code::invalid_program, {failure.message(), next_piece(kinds % (1U << kind_bits), pieces)});
  return failure;
}

}  // namespace

void describe(uint32_t kinds, ...) {
  va_list pieces;
  va_start(pieces, kinds);
  latest = {.failure = joined(kinds, pieces)};
  va_end(pieces);
}

void prefix(uint32_t kinds, ...) {
  va_list pieces;
  va_start(pieces, kinds);
  const FullStatus context = joined(kinds, pieces);
  va_end(pieces);
  describe(kinds_of<std::string_view, const char*, std::string_view>(), passed(context.message()), passed(": "),
           passed(latest.failure.message()));
}

}  // namespace compact
}  // namespace taper
