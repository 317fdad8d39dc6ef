#include "taper/import/source_location.h"

namespace taper::import {
namespace {

constexpr size_t npos = std::string_view::npos;

std::string_view after_last(std::string_view text, std::string_view separators) {
  return text.substr(text.find_last_of(separators) + 1);  // npos + 1 is 0.
}

}  // namespace

std::string innermost_module(std::string_view module_stack) {
  // Entries are "key,path,class", joined by semicolons.
  const std::string_view entry = after_last(module_stack, ";");
  const size_t first = entry.find(',');
  const size_t last = entry.rfind(',');
  return first == last ? "" : std::string(entry.substr(first + 1, last - first - 1));
}

std::string innermost_user_line(std::string_view stack_trace) {
  constexpr std::string_view opening = "File \"";
  constexpr std::string_view closing = "\", line ";
  std::string fallback;
  for (size_t end = stack_trace.rfind(closing); end != npos; end = stack_trace.rfind(closing)) {
    const size_t start = stack_trace.rfind(opening, end);
    if (start == npos || start + opening.size() > end) break;
    const std::string_view path = stack_trace.substr(start + opening.size(), end - start - opening.size());
    const std::string_view rest = stack_trace.substr(end + closing.size());
    std::string line = std::string(after_last(path, "/\\")) + ":";
    line += rest.substr(0, rest.find_first_not_of("0123456789"));
    const bool is_generated = path.starts_with('<');
    if (!is_generated && path.find("-packages/torch/") == npos && path.find("-packages\\torch\\") == npos) return line;
    if (fallback.empty()) fallback = line;
    stack_trace = stack_trace.substr(0, start);
  }
  return fallback;
}

}  // namespace taper::import
