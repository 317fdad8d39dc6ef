#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace taper {

/// Builds indented JSON text. The caller balances each `begin_` with an `end`, and gives a key before each member.
class JsonWriter {
 public:
  JsonWriter& begin_object() { return begin('{', '}'); }
  JsonWriter& begin_array() { return begin('[', ']'); }
  JsonWriter& end();

  JsonWriter& key(std::string_view name);

  /// Bytes that are not UTF-8 become U+FFFD.
  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  JsonWriter& value(bool flag) { return token(flag ? "true" : "false"); }
  JsonWriter& value(std::integral auto number) { return token(std::to_string(number)); }
  /// NaN and the infinities, which JSON lacks, become null.
  JsonWriter& value(double number);
  JsonWriter& null() { return token("null"); }

  template <class Range>
  JsonWriter& array(const Range& items) {
    begin_array();
    for (const auto& item : items) value(item);
    return end();
  }
  template <class T>
  JsonWriter& member(std::string_view name, const T& item) {
    return key(name).value(item);
  }

  /// The document, ending in a newline.
  std::string text() const { return text_ + '\n'; }

 private:
  JsonWriter& begin(char opener, char closer);
  JsonWriter& token(std::string_view text);
  void start_line();

  std::string text_;
  std::string closers_;  ///< One for each open container.
  bool container_is_empty_ = true;
  bool after_key_ = false;
};

}  // namespace taper
