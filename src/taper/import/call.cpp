#include "taper/import/call.h"

#include <algorithm>

#include "taper/formats/pt2/archive.h"
#include "taper/import/layout.h"
#include "taper/import/spelling.h"
#include "taper/ir/node.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/ops/complex.h"
#include "taper/ops/core/elementwise.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/movement.h"

namespace taper::import {
namespace {

using Kind = ExportedArgument::Kind;
using ops::Aliasing;

/// These say where or how a tensor is stored, which changes none of its values.
constexpr std::string_view storage_parameters[] = {"layout", "device", "pin_memory", "memory_format", "non_blocking"};

const ExportedArgument* find_input(const ExportedNode& node, std::string_view name) {
  const auto found = std::find(node.input_names.begin(), node.input_names.end(), name);
  return found == node.input_names.end() ? nullptr : &node.inputs[found - node.input_names.begin()];
}

/// The first argument that is a tensor or a list of them, if any.
const ExportedArgument* first_tensors(const ExportedNode& node) {
  for (const ExportedArgument& input : node.inputs) {
    if (input.kind == Kind::tensor || input.kind == Kind::tensor_list) return &input;
  }
  return nullptr;
}

/// PyTorch's default dtype is a setting of the process that exported, so only the result shows it.
std::optional<DType> factory_dtype(const Scope& scope, const ExportedNode& node) {
  if (first_tensors(node) != nullptr || node.outputs.size() != 1 || node.outputs.front().kind != Kind::tensor)
    return std::nullopt;
  return pt2::dtype_numbered(scope.graph().tensor(node.outputs.front().name).dtype);
}

/// Promotes the real tensors in an argument.
void make_complex(const Scope& scope, const ExportedArgument& given, ir::Argument& argument) {
  const ExportedArguments items = flattened({given});
  for (size_t i = 0; i < argument.values().size(); ++i) {
    ir::Value& value = argument.values()[i];
    if (items[i].kind == Kind::tensor && !scope.is_complex(items[i])) value = ops::to_complex(value);
  }
}

ir::Arguments bind_arguments(Scope& scope, const ExportedNode& node, const Spelling& spelling, bool complex) {
  std::vector<ops::AtenOperator::Parameter> parameters = spelling.op->parameters();
  // An in-place form calls its first parameter `self`, whatever the functional one does.
  if (!parameters.empty() && !node.input_names.empty() && node.input_names.front() == "self" &&
      parameters.front().name == "input") {
    parameters.front().name = "self";
  }
  for (const std::string& name : node.input_names) {
    const bool known =
        std::any_of(parameters.begin(), parameters.end(), [&](const auto& each) { return each.name == name; });
    require(known || name == spelling.written ||
                std::count(std::begin(storage_parameters), std::end(storage_parameters), name) > 0,
            "the argument '{}' is not supported", name);
  }
  ir::Arguments arguments;
  for (const auto& [name, default_value] : parameters) {
    const ExportedArgument* given = find_input(node, name);
    require(given != nullptr || default_value, "the argument '{}' is missing", name);
    arguments.push_back(given != nullptr ? scope.argument(*given) : *default_value);
    const bool promotes = name == "self" || name == "other" || name == "tensors";
    if (complex && given != nullptr && promotes) make_complex(scope, *given, arguments.back());
    if (name != "dtype" || !arguments.back().is_none()) continue;
    // A reduction into `out` adds up in the dtype of `out`.
    const ExportedArgument* out = find_input(node, "out");
    arguments.back() = out != nullptr ? scope.tensor(*out).dtype() : factory_dtype(scope, node);
  }
  return arguments;
}

/// Whether it takes a complex tensor, or asks for a complex dtype.
bool is_complex_call(const Scope& scope, const ExportedNode& node) {
  const auto any_complex = [&](const ExportedArguments& items) {
    return std::any_of(items.begin(), items.end(), [&](const auto& item) { return scope.is_complex(item); });
  };
  return any_complex(node.inputs) || (find_input(node, "dtype") != nullptr && any_complex(node.outputs));
}

/// Whether `result` is made of elements of `source`, with no arithmetic.
bool is_only_moved(ir::Value result, ir::Value source) {
  for (; result != source; result = result.producer()->inputs().front()) {
    if (!produced_by(result, ops::view) && !produced_by(result, ops::permute) &&
        !produced_by(result, ops::index_select))
      return false;
  }
  return true;
}

/// The tensors that the results are views of: one for all, one for each (as with `meshgrid`), or none.
ExportedArguments viewed_tensors(Scope& scope, const ExportedNode& node, Aliasing aliasing, const ir::Values& results) {
  const ExportedArgument* first = first_tensors(node);
  if (aliasing == Aliasing::none || first == nullptr) return {};
  ExportedArguments tensors = flattened({*first});
  if (aliasing == Aliasing::if_only_moved) {
    if (tensors.size() != 1 || !is_only_moved(results.front(), scope.tensor(tensors.front()))) return {};
  } else if (aliasing == Aliasing::if_possible) {
    const ExportedArgument* copy = find_input(node, "copy");
    if (node.outputs.empty() || (copy != nullptr && copy->literal.as<bool>()) ||
        !walk_alike(scope.graph().tensor(first->name), scope.graph().tensor(node.outputs.front().name))) {
      return {};
    }
  }
  return tensors;
}

/// Computes result `result` again, with a new value for tensor `item` of the call.
Variable::Replay replay_of(const ops::AtenOperator& op, const std::shared_ptr<const ir::Arguments>& arguments,
                           size_t result, size_t item) {
  return [&op, arguments, result, item](ir::Value parent) {
    require(op.aliasing() != Aliasing::transformed,
            "a tensor is written in place while a conjugated or negated view shares its memory; clone() the view");
    ir::Arguments again = *arguments;
    const auto viewed = std::find_if(again.begin(), again.end(),
                                     [item](const ir::Argument& each) { return item < each.values().size(); });
    require(viewed != again.end(), "the graph is damaged: a view has no tensor");
    viewed->values()[item] = parent;
    return op.expand(again).at(result);
  };
}

/// PyTorch traces as if no dynamic size were 0 or 1, so to it `x[:1]` has size 1, where Taper infers min(s, 1). Only a
/// size that is plainly 1 broadcasts, so a view makes it plain. The view fails at run time if the size is not 1.
ir::Value with_recorded_ones(const Scope& scope, const ExportedArgument& output, ir::Value value) {
  if (output.kind != Kind::tensor || is_static(value.shape())) return value;
  const std::vector<ExportedNumber>& recorded = scope.graph().tensor(output.name).sizes;
  ir::Dims shape = value.shape();
  for (size_t axis = 0; axis < std::min(shape.size(), recorded.size()); ++axis) {
    if (recorded[axis].expression.empty() && recorded[axis].example == 1 && example_value(shape[axis]) == 1)
      shape[axis] = 1;
  }
  return ops::view({value, shape});
}

VariablePtr write_result(Scope& scope, const ExportedArgument* destination, const ir::Values& results) {
  require(destination != nullptr && results.size() == 1, "this operator cannot write its result in place");
  VariablePtr variable = scope.variable(*destination);
  const ir::Value result = ops::cast({results.front(), variable->read().dtype()});
  ops::require_type(result, variable->read().type(), "a result that is written in place");
  variable->write(result);
  return variable;
}

}  // namespace

Variables import_call(Scope& scope, const ExportedNode& node) {
  const bool complex = is_complex_call(scope, node);
  const std::optional<Spelling> spelling =
      find_spelling(node.target, complex ? ops::Domain::complex : ops::Domain::real);
  require(spelling, "the operator is not supported for {} tensors", complex ? "complex" : "real");
  const ops::AtenOperator& op = *spelling->op;
  if (op.aliasing() == Aliasing::storage && !node.inputs.empty()) {
    require(is_row_major(scope.graph().tensor(node.inputs.front().name)),
            "this addresses the storage of a tensor that is not contiguous, or starts inside another; call "
            ".contiguous().clone() on it first");
  }
  const auto arguments = std::make_shared<const ir::Arguments>(bind_arguments(scope, node, *spelling, complex));
  ir::Values values = op.expand(*arguments);
  const ExportedArguments outputs = flattened(node.outputs);
  for (size_t i = 0; i < std::min(values.size(), outputs.size()); ++i) {
    if (values[i]) values[i] = with_recorded_ones(scope, outputs[i], values[i]);
  }

  if (!spelling->written.empty()) return {write_result(scope, find_input(node, spelling->written), values)};

  Variables results;
  const ExportedArguments parents = viewed_tensors(scope, node, spelling->aliasing, values);
  for (size_t i = 0; i < values.size(); ++i) {
    if (parents.empty()) {
      results.push_back(values[i] ? std::make_shared<Variable>(values[i]) : nullptr);
      continue;
    }
    const size_t item = parents.size() == 1 ? 0 : i;
    const bool overlaps = i < outputs.size() && outputs[i].kind == Kind::tensor &&
                          may_overlap_itself(scope.graph().tensor(outputs[i].name));
    results.push_back(std::make_shared<Variable>(values[i], scope.variable(parents.at(item)),
                                                 replay_of(op, arguments, i, item), overlaps));
  }
  return results;
}

}  // namespace taper::import
