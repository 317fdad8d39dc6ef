#include "taper/support/json_writer.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

namespace taper {
namespace {

/// The length of the multi-byte UTF-8 character that starts `text`, or 0 if it is malformed.
size_t utf8_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (const uint8_t byte : text.substr(1, length - 1)) {
    if (byte >> 6 != 2) return 0;
    code = code << 6 | (byte & 0x3fU);
  }
  constexpr uint32_t least[] = {0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code >= least[length - 2] && code <= 0x10ffff && !surrogate ? length : 0;
}

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    if (byte == '"' || byte == '\\') {
      result += {'\\', text[i]};
    } else if (byte < 0x20) {
      result += byte == '\n' ? "\\n" : fmt::format("\\u{:04x}", byte);
    } else if (byte < 0x80) {
      result += text[i];
    } else if (const size_t length = utf8_length(text.substr(i))) {
      result += text.substr(i, length);
      i += length - 1;
    } else {
      result += "\\ufffd";
    }
  }
  return result + '"';
}

}  // namespace

JsonWriter& JsonWriter::begin(char opener, char closer) {
  token({&opener, 1});
  closers_ += closer;
  container_is_empty_ = true;
  return *this;
}

JsonWriter& JsonWriter::end() {
  const char closer = closers_.back();
  closers_.pop_back();
  if (!std::exchange(container_is_empty_, false)) start_line();
  text_ += closer;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  token(quoted(name) + ": ");
  after_key_ = true;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) { return token(quoted(text)); }

JsonWriter& JsonWriter::value(double number) {
  return std::isfinite(number) ? token(fmt::format("{}", number)) : null();
}

JsonWriter& JsonWriter::token(std::string_view text) {
  if (!std::exchange(after_key_, false) && !closers_.empty()) {
    if (!std::exchange(container_is_empty_, false)) text_ += ',';
    start_line();
  }
  text_ += text;
  return *this;
}

void JsonWriter::start_line() { text_.append("\n").append(2 * closers_.size(), ' '); }

}  // namespace taper
