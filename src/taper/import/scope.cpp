#include "taper/import/scope.h"

#include <algorithm>

#include "taper/formats/pt2/archive.h"
#include "taper/ops/operand.h"

namespace taper::import {

namespace {

using Kind = ExportedArgument::Kind;

/// A complex tensor gains the axis of its pairs.
ExportedTensor as_real(ExportedTensor tensor) {
  if (pt2::complex_part_dtype(tensor.dtype)) tensor.sizes.push_back({.example = 2});
  return tensor;
}

DType value_dtype(const ExportedTensor& tensor) {
  const std::optional<DType> part = pt2::complex_part_dtype(tensor.dtype);
  return part ? *part : pt2::dtype_numbered(tensor.dtype);
}

}  // namespace

ir::Argument Scope::number_list(const ExportedArguments& items) {
  ir::Arguments numbers;
  for (const ExportedArgument& item : items) numbers.push_back(argument(item));
  if (std::any_of(numbers.begin(), numbers.end(), [](const ir::Argument& item) { return item.get<double>(); })) {
    ir::Reals reals;
    for (const ir::Argument& number : numbers) reals.push_back(number.as<double>());
    return reals;
  }
  ir::Dims dims;
  for (const ir::Argument& number : numbers) dims.push_back(number.as<ir::Dim>());
  return dims;
}

ir::Argument Scope::argument(const ExportedArgument& exported) {
  switch (exported.kind) {
    case Kind::literal: return exported.literal;
    case Kind::tensor: return variable(exported)->read();
    case Kind::number: return numbers_.argument(graph_.number(exported.name));
    case Kind::number_list: return number_list(exported.items);
    case Kind::tensor_list: {
      ir::MaybeValues values;
      for (const ExportedArgument& item : exported.items) values.push_back(argument(item).as<ir::MaybeValue>());
      return values;
    }
    case Kind::graph: refuse("expected a value, got a graph");
    default: refuse("{}", exported.name);
  }
}

ir::Value Scope::tensor(const ExportedArgument& exported) {
  const auto operand = argument(exported).as<ops::Operand>();
  return operand.to(operand.dtype());
}

VariablePtr Scope::variable(const ExportedArgument& exported) {
  if (exported.kind != Kind::tensor) return std::make_shared<Variable>(tensor(exported));
  const auto found = variables_.find(exported.name);
  require(found != variables_.end(), "the graph is damaged: '{}' is used before it is defined", exported.name);
  return found->second;
}

bool Scope::is_complex(const ExportedArgument& exported) const {
  if (exported.kind == Kind::tensor) return pt2::complex_part_dtype(graph_.tensor(exported.name).dtype).has_value();
  return std::any_of(exported.items.begin(), exported.items.end(), [&](const auto& item) { return is_complex(item); });
}

void Scope::bind(const ExportedArgument& name, const VariablePtr& variable) {
  if (name.kind == Kind::tensor) variables_[name.name] = variable;
  if (name.kind == Kind::number) numbers_.define(graph_.number(name.name), variable->read());
}

void Scope::check_type(const ExportedArgument& name, ir::Value value) {
  if (name.kind != Kind::tensor) return;
  const ExportedTensor recorded = as_real(graph_.tensor(name.name));
  require(recorded.dense, "sparse tensors are not supported");
  const DType dtype = value_dtype(recorded);
  bool same = dtype == value.dtype() && recorded.sizes.size() == value.shape().size();
  for (size_t axis = 0; same && axis < recorded.sizes.size(); ++axis) {
    same = numbers_.unify(recorded.sizes[axis], value.shape()[axis]);
  }
  if (same) return;
  std::vector<std::string> sizes;
  for (const ExportedNumber& size : recorded.sizes) {
    const std::optional<ir::Dim> dim = numbers_.find_size(size);
    sizes.push_back(dim ? to_string(*dim) : size.expression);
  }
  refuse("the archive records '{}' as {}[{}], but Taper infers {}", name.name, dtype, join(sizes), value.type());
}

std::optional<ir::Type> Scope::recorded_type(const ExportedArgument& name) const {
  if (name.kind != Kind::tensor) return std::nullopt;
  const ExportedTensor recorded = as_real(graph_.tensor(name.name));
  ir::Type type{value_dtype(recorded)};
  for (const ExportedNumber& size : recorded.sizes) {
    const std::optional<ir::Dim> dim = numbers_.find_size(size);
    if (!dim) return std::nullopt;
    type.shape.push_back(*dim);
  }
  return type;
}

}  // namespace taper::import
