#include "taper/import/guards.h"

#include <cctype>

#include "taper/ir/sizes/bindings.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::import {
namespace {

using ir::Dim;

/// Guards say `L['batch']['ids'].size()[1]` for an input that the graph calls `batch_ids`. Both come to "batchids".
std::string letters_of(std::string_view name) {
  std::string letters;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0) letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

std::optional<Dim> input_size_named(const ir::Method& method, std::string_view path) {
  if (!path.starts_with("L[")) return std::nullopt;
  const std::string wanted = letters_of(path.substr(1));
  for (const ir::Value input : method.graph->inputs()) {
    for (int64_t axis = 0; axis < input.rank(); ++axis) {
      if (wanted == letters_of(fmt::format("{}.size()[{}]", input.name(), axis))) return input.dim(axis);
    }
  }
  return std::nullopt;
}

std::optional<Dim> read_guard(const ir::Method& method, const std::string& code) {
  try {
    return to_size(ir::parse_expression(code), [&](const std::string& path) { return input_size_named(method, path); });
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// "L['x'].size()[0] % 4 == 0" reads better as "x.size()[0] % 4 == 0".
std::string without_scope(std::string code) {
  for (size_t at = code.find("L['"); at != std::string::npos; at = code.find("L['", at)) {
    code.erase(at, 3);
    if (const size_t end = code.find("']", at); end != std::string::npos) code.erase(end, 2);
  }
  return code;
}

}  // namespace

std::vector<std::string> import_guards(const ExportedProgram& program, const Numbers& numbers, ir::Method& method) {
  const auto add = [&](const Dim& holds, std::string text) {
    if (!always_at_least(holds, 1) && example_value(holds)) method.guards.push_back({holds, std::move(text)});
  };
  for (const auto& [key, range] : program.ranges) {
    const std::optional<Dim> size = numbers.find_size(ir::parse_expression(key));
    if (!size || size->as_symbol()) continue;
    // As for a symbol, a least size of 2 may be an artefact of tracing.
    if (range.min > 2) add(is_at_least(*size, range.min), fmt::format("{} >= {}", *size, range.min));
    if (range.max < INT32_MAX) add(is_at_least(range.max, *size), fmt::format("{} <= {}", *size, range.max));
  }
  std::vector<std::string> unchecked;
  for (const std::string& code : program.guards) {
    if (const std::optional<Dim> holds = read_guard(method, code)) {
      add(*holds, without_scope(code));
    } else if (code.find(".size()") != std::string::npos && code.find(".stride()") == std::string::npos) {
      unchecked.push_back(without_scope(code));
    }
  }
  return unchecked;
}

}  // namespace taper::import
