#include "taper/ops/spellings.h"

#include <algorithm>

namespace taper::ops {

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
