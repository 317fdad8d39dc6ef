#include "taper/ir/operator.h"

#include "taper/ir/builder.h"
#include "taper/support/error.h"

namespace taper::ir {

std::vector<std::string_view> Operator::argument_names() const {
  std::vector<std::string_view> names;
  for (std::string_view rest = argument_names_; !rest.empty();) {
    const size_t end = std::min(rest.find(", "), rest.size());
    names.push_back(rest.substr(0, end));
    rest.remove_prefix(std::min(end + 2, rest.size()));
  }
  return names;
}

Values Operator::emit(Arguments arguments) const {
  Builder& builder = Builder::current();
  Types types = infer(arguments);
  if (traits_.identity_if_same_type) {
    if (const auto input = arguments.front().as<Value>(); input.type() == types.front()) return {input};
  }
  return builder.add(*this, std::move(arguments), std::move(types));
}

void require_argument_count(const Arguments& arguments, size_t count) {
  require(arguments.size() == count, "expected {} arguments, got {}", count, arguments.size());
}

}  // namespace taper::ir
