#pragma once

// An archive's graph JSON as plain data, with nothing interpreted yet.

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "taper/ir/argument.h"

namespace taper::import {

struct ExportedGraph;

struct ExportedArgument {
  enum class Kind : uint8_t { literal, tensor, number, tensor_list, number_list, graph, unsupported };
  Kind kind = Kind::literal;
  ir::Argument literal;
  /// Of a tensor or of a symbolic number; for what is unsupported, the reason.
  std::string name;
  std::vector<ExportedArgument> items;
  std::shared_ptr<ExportedGraph> graph;
};
using ExportedArguments = std::vector<ExportedArgument>;

/// The arguments, with each list's items in its place.
ExportedArguments flattened(const ExportedArguments& arguments);

struct ExportedNumber {
  DType dtype = DType::i64;  ///< int64, float64 or bool.
  std::string expression;    ///< Empty for an integer literal.
  /// The literal, or the expression's value for the sample inputs.
  std::optional<int64_t> example;
};

struct ExportedTensor {
  int64_t dtype = 0;  ///< In the archive's numbering.
  std::vector<ExportedNumber> sizes, strides;
  ExportedNumber offset;
  bool dense = true;
};

struct ExportedNode {
  /// With no "torch.ops." in front: "aten.add.Tensor", "higher_order.cond", "_operator.mul".
  std::string target;
  bool is_python_function = false;
  std::vector<std::string> input_names;
  ExportedArguments inputs, outputs;
  std::string name, module, line;
};

struct ExportedGraph {
  ExportedArguments inputs, outputs;
  std::vector<ExportedNode> nodes;
  std::unordered_map<std::string, ExportedTensor> tensors;
  std::unordered_map<std::string, ExportedNumber> numbers;

  const ExportedTensor& tensor(const std::string& name) const;
  const ExportedNumber& number(const std::string& name) const;
};

/// What one of the graph's inputs or outputs is for.
struct ExportedRole {
  std::string kind;    ///< Such as "parameter", "user_input" or "buffer_mutation".
  std::string target;  ///< The weight or the input that it names, if any.
};

struct ExportedProgram {
  ExportedGraph graph;
  std::vector<ExportedRole> input_roles, output_roles;
  /// By symbol, or by an expression of symbols.
  std::map<std::string, ir::Range> ranges;
  std::vector<std::string> guards;
  std::string input_tree, output_tree, torch_version;
  std::vector<std::string> argument_names;
  /// By the name of each named tuple in the two trees.
  std::map<std::string, std::vector<std::string>> tuple_fields;
};

ExportedProgram read_exported_program(std::string_view json);

}  // namespace taper::import
