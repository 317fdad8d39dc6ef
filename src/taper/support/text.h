#pragma once

#include <fmt/core.h>

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "taper/base/dtype.h"
#include "taper/base/shape.h"

namespace taper {

std::string to_string(DType dtype);
/// "[1, 3, 224, 224]"
std::string to_string(const Shape& shape);

/// "13.9 MB"
std::string byte_count(uint64_t bytes);
/// "1 node", "2 nodes"
std::string counted(uint64_t count, std::string_view noun);

/// "; did you mean 'x'?" with the candidate nearest to `word`, or nothing if there are no candidates.
std::string did_you_mean(std::string_view word, std::span<const std::string> candidates);

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& item : items) text += fmt::format("{}{}", std::exchange(first, false) ? "" : separator, item);
  return text;
}

namespace printing {

/// Ties with fmt's own `to_string`, which takes anything and would ask for this very formatter.
template <class T>
void to_string(const T& value) = delete;

/// A type of the project's that fmt prints through its `to_string`.
template <class T>
concept Printable = (std::is_class_v<T> || std::is_enum_v<T>)&&requires(const T& value) {
  { to_string(value) } -> std::same_as<std::string>;
};

}  // namespace printing

}  // namespace taper

template <taper::printing::Printable T>
struct fmt::formatter<T> {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};
