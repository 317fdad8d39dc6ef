#pragma once

#include <deque>

#include "taper/import/numbers.h"
#include "taper/import/variable.h"
#include "taper/ir/provenance.h"

namespace taper::import {

/// What the import of one method gathers, over all its graphs.
struct Findings {
  std::deque<ir::SourceNode>& sources;
  /// Why each refused node was refused. Import goes on past one, so that the user learns of all at once.
  std::vector<std::string> refusals;
};

/// The names of one of the archive's graphs, and what each stands for so far. Its calls add nodes, so they need a
/// Builder.
class Scope {
 public:
  Scope(const ExportedGraph& graph, Numbers& numbers, Findings& findings)
      : graph_(graph), numbers_(numbers), findings_(findings) {}

  const ExportedGraph& graph() const { return graph_; }
  Numbers& numbers() const { return numbers_; }
  Findings& findings() const { return findings_; }

  /// The argument as an operator takes it.
  ir::Argument argument(const ExportedArgument& exported);
  /// The argument as a tensor, which is 0-d for a number.
  ir::Value tensor(const ExportedArgument& exported);
  /// The variable that the argument names, or else a new one.
  VariablePtr variable(const ExportedArgument& exported);

  /// Whether it is a complex tensor, or a list with one. Its value is then pairs: see ops/complex.h.
  bool is_complex(const ExportedArgument& exported) const;

  /// Gives a tensor's or a number's name its meaning.
  void bind(const ExportedArgument& name, const VariablePtr& variable);
  /// Refuses a value whose type is not the one that the archive records for that name.
  void check_type(const ExportedArgument& name, ir::Value value);
  /// The type that the archive records, if all its sizes can be expressed.
  std::optional<ir::Type> recorded_type(const ExportedArgument& name) const;

 private:
  ir::Argument number_list(const ExportedArguments& items);

  const ExportedGraph& graph_;
  Numbers& numbers_;
  Findings& findings_;
  std::unordered_map<std::string, VariablePtr> variables_;
};

}  // namespace taper::import
