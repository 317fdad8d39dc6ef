#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "taper/base/limits.h"
#include "taper/options/settings.h"
#include "taper/support/text.h"

namespace taper::options {
namespace {

namespace json = simdjson::ondemand;

constexpr std::string_view json_spaces = " \t\r\n";
constexpr size_t npos = std::string::npos;

void append_utf8(std::string& text, uint32_t code) {
  const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(leads[tail] | code >> (6 * tail));
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> uint32_t {
    return static_cast<uint8_t>(bytes[at + (big_endian ? 0 : 1)]) << 8 |
           static_cast<uint8_t>(bytes[at + (big_endian ? 1 : 0)]);
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if (code >> 10 == 0xd800 >> 10 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, code);
  }
  return text;
}

/// With no byte-order mark, UTF-16 shows in the zero half of the first character, which is ASCII in any JSON.
std::string decoded(std::string_view bytes) {
  const bool big_endian = bytes.starts_with("\xfe\xff") || bytes.starts_with('\0');
  const bool little_endian = bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0');
  std::string text = big_endian || little_endian ? from_utf16(bytes, big_endian) : std::string(bytes);
  constexpr std::string_view mark = "\xef\xbb\xbf";
  size_t start = 0;
  while (text.compare(start, mark.size(), mark) == 0) start += mark.size();
  return text.substr(start);
}

class ConfigParser {
 public:
  ConfigParser(std::string_view contents, const std::string& path, const std::function<void(const Member&)>& take)
      : text_(decoded(contents)), path_(path), take_(take) {}

  void parse() try {
    blank_extensions();
    read_object();
  } catch (const UsageError& error) {
    misuse("{}:{}: {}", path_, 1 + std::count(text_.data(), text_.data() + position_, '\n'), error.what());
  }

 private:
  /// Replaces comments and trailing commas with spaces, so that the rest is plain JSON on the same lines.
  void blank_extensions() {
    size_t previous = npos;  // The last character that is not a space or in a comment.
    for (position_ = 0; (position_ = text_.find_first_not_of(json_spaces, position_)) != npos; ++position_) {
      const std::string_view rest = std::string_view(text_).substr(position_);
      if (rest.starts_with("//") || rest.starts_with('#')) {
        blank(std::min(rest.find_first_of("\r\n"), rest.size()));
      } else if (rest.starts_with("/*")) {
        if (rest.find("*/", 2) == npos) misuse("this comment is never closed");
        blank(rest.find("*/", 2) + 2);
      } else {
        if (rest[0] == '"') skip_string();
        if ((rest[0] == '}' || rest[0] == ']') && previous != npos && text_[previous] == ',') text_[previous] = ' ';
        previous = position_;
      }
    }
    position_ = 0;
    if (previous == npos) misuse(R"(the file is empty; expected a JSON object such as {{"target": "cpu"}})");
  }

  void blank(size_t count) {
    const auto first = text_.begin() + position_;
    std::replace_if(
        first, first + count, [](char letter) { return letter != '\n'; }, ' ');
  }

  void skip_string() {
    size_t end = position_ + 1;
    while (end < text_.size() && text_[end] != '"' && text_[end] != '\n') end += text_[end] == '\\' ? 2 : 1;
    if (end >= text_.size() || text_[end] != '"') misuse("this string is never closed");
    position_ = end;
  }

  void read_object() {
    const simdjson::padded_string padded(text_);
    json::parser parser;
    json::document document;
    check_json(parser.iterate(padded).get(document));
    const auto locate = [&] {
      const char* location = nullptr;
      if (document.current_location().get(location) != simdjson::SUCCESS) return false;
      position_ = std::min<size_t>(location - padded.data(), text_.size());
      return true;
    };
    locate();
    if (text_[position_] != '{') misuse(R"(expected a JSON object such as {{"target": "cpu"}})");
    try {
      for (auto member : document.get_object()) {
        locate();
        const std::string_view key = member.unescaped_key();
        read_member(key, member.value());
      }
    } catch (const simdjson::simdjson_error& error) {
      locate();
      check_json(error.error());
    }
    if (locate()) misuse("there is more text after the closing brace");
  }

  static void check_json(simdjson::error_code code) {
    if (code == simdjson::SUCCESS) return;
    if (code == simdjson::UTF8_ERROR) misuse("the file is not in UTF-8 or UTF-16; save it as UTF-8");
    if (code == simdjson::STRING_ERROR) misuse(R"(a string has a bad escape; write a backslash as \\)");
    misuse("not valid JSON; look for a missing comma, brace or double quote, or a misspelled true or false");
  }

  void read_member(std::string_view key, json::value value) {
    if (key == "$schema") return;
    const std::string_view token = value.raw_json_token();
    const std::string_view found = token.starts_with('{')   ? "an object"
                                   : token.starts_with('[') ? "a list with other things"
                                                            : token.substr(0, token.find_first_of(json_spaces));
    // Python's json module writes these, though JSON has no such numbers.
    const bool is_not_finite = found == "NaN" || found == "Infinity" || found == "-Infinity";
    take_({key, is_not_finite ? std::nullopt : read_value(value), found});
  }

  /// Nothing if the value is of a type that no option has.
  static std::optional<Value> read_value(json::value value) {
    switch (value.type().value()) {
      case json::json_type::boolean: return value.get_bool().value();
      case json::json_type::string: return std::string(value.get_string().value());
      case json::json_type::number: {
        const double number = value.get_double();
        if (number != std::trunc(number) || std::abs(number) > 0x1p53) return number;
        return static_cast<int64_t>(number);
      }
      case json::json_type::array: {
        List items;
        for (json::value item : value.get_array()) {
          if (item.type().value() != json::json_type::string) return std::nullopt;
          items.emplace_back(item.get_string().value());
        }
        return items;
      }
      default: return std::nullopt;
    }
  }

  std::string text_;
  const std::string& path_;
  const std::function<void(const Member&)>& take_;
  size_t position_ = 0;  ///< Where an error would be.
};

}  // namespace

void read_members(std::string_view contents, const std::string& path, const std::function<void(const Member&)>& take) {
  if (contents.size() > limits::configuration_bytes)
    misuse("{} has {}, and the limit is {}", path, byte_count(contents.size()),
           byte_count(limits::configuration_bytes));
  ConfigParser(contents, path, take).parse();
}

Settings parse_config(std::string_view contents, const std::string& path) {
  Settings settings;
  std::set<const Option*> seen;
  read_members(contents, path, [&](const Member& member) {
    const Option* option = find_option(member.key);
    if (option == nullptr) {
      List names;
      for (const Option& each : table()) names.emplace_back(each.name);
      misuse("unknown key '{}'{}", member.key, did_you_mean(member.key, names));
    }
    if (!seen.insert(option).second) misuse("'{}' is given twice", member.key);
    if (!member.value) misuse("'{}': expected {}, found {}", member.key, expected_value(*option), member.found);
    settings.set(*option, *member.value, fmt::format("'{}'", member.key));
  });
  return settings;
}

}  // namespace taper::options
