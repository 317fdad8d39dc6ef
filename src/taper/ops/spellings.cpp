#include "taper/ops/spellings.h"

#include <fmt/core.h>

#include <algorithm>

namespace taper::ops {

std::string full_name(std::string_view name) {
  const size_t colons = name.find("::");
  const bool has_space = colons != std::string_view::npos;
  const std::string_view op = has_space ? name.substr(colons + 2) : name;
  const std::string_view overload = op.find('.') == std::string_view::npos ? ".default" : "";
  return fmt::format("{}.{}{}", has_space ? name.substr(0, colons) : "aten", op, overload);
}

std::vector<std::string> spellings_of(const std::string& op) {
  const size_t dot = std::min(op.find('.', op.find('.') + 1), op.size());
  std::string name = op.substr(0, dot);
  std::vector<std::string> spellings{op, name};
  if (name.ends_with('_') && !name.ends_with("__")) {
    name.pop_back();
    spellings.insert(spellings.end(), {name, name + op.substr(dot)});
  }
  return spellings;
}

}  // namespace taper::ops
