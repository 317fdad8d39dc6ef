#include "taper/ir/value.h"

#include <algorithm>

#include "taper/ir/value_data.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::ir {

std::string to_string(const Type& type) { return fmt::format("{}{}", type.dtype, type.shape); }

bool may_be_equal(const Type& a, const Type& b) {
  return a.dtype == b.dtype && std::equal(a.shape.begin(), a.shape.end(), b.shape.begin(), b.shape.end(),
                                          [](const Dim& x, const Dim& y) { return may_be_equal(x, y); });
}

uint32_t Value::id() const { return data_->id; }
const Graph& Value::graph() const { return *data_->graph; }
const Type& Value::type() const { return data_->type; }
const Node* Value::producer() const { return data_->producer; }
const HostTensor* Value::constant() const { return data_->constant.get(); }
const std::string& Value::name() const { return data_->name; }
std::span<const Use> Value::uses() const { return data_->uses; }
std::span<const Origin> Value::origins() const { return data_->origins; }

const Dim& Value::dim(int64_t axis) const {
  require(axis >= -rank() && axis < rank(), "a tensor of shape {} has no dimension {}", shape(), axis);
  return shape()[axis < 0 ? axis + rank() : axis];
}

Types types_of(std::span<const Value> values) {
  Types types;
  for (const Value value : values) types.push_back(value.type());
  return types;
}

}  // namespace taper::ir
