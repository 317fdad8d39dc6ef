#include "taper/import/nodes.h"

#include <algorithm>

#include "taper/import/call.h"
#include "taper/import/higher_order.h"
#include "taper/import/spelling.h"
#include "taper/ir/builder.h"

namespace taper::import {
namespace {

using Kind = ExportedArgument::Kind;
using UnknownOperators = std::map<std::string, std::vector<const ExportedNode*>>;

/// Such a node needs no import: see `Numbers`.
bool is_size_arithmetic(const ExportedNode& node) {
  return (node.is_python_function || node.target.starts_with("aten.sym_")) && node.outputs.size() == 1 &&
         (node.outputs.front().kind == Kind::number || node.outputs.front().kind == Kind::literal);
}

ir::SourceNode source_of(const ExportedNode& node, size_t index) {
  return {static_cast<uint32_t>(index), node.name, node.target, node.module, node.line};
}

void find_unknown(const ExportedGraph& graph, UnknownOperators& unknown) {
  for (const ExportedNode& node : graph.nodes) {
    if (!is_size_arithmetic(node) && find_higher_order(node.target) == nullptr &&
        !find_spelling(node.target, ops::Domain::real) && !find_spelling(node.target, ops::Domain::complex)) {
      unknown[node.target].push_back(&node);
    }
    for (const ExportedArgument& input : node.inputs) {
      if (input.graph) find_unknown(*input.graph, unknown);
    }
  }
}

void import_node(Scope& scope, const ExportedNode& node, const ir::SourceNode& source, ir::Graph& target) {
  ir::Builder builder(target);
  const HigherOrder higher_order = find_higher_order(node.target);
  const Variables results = higher_order != nullptr ? higher_order(scope, node, source) : import_call(scope, node);

  ExportedArguments outputs = flattened(node.outputs);
  if (results.empty())
    std::erase_if(outputs, [](const ExportedArgument& output) { return output.kind == Kind::literal; });
  require(results.size() == outputs.size(), "the archive records {} results, but Taper gives {}", outputs.size(),
          results.size());
  for (uint32_t i = 0; i < results.size(); ++i) {
    if (!results[i]) {
      const auto unavailable = [i, &source]() -> ir::Value { refuse("result {} of {} is not supported", i, source); };
      scope.bind(outputs[i], std::make_shared<Variable>(unavailable));
      continue;
    }
    const ir::Value value = results[i]->read();
    scope.check_type(outputs[i], value);
    scope.bind(outputs[i], results[i]);
    const ir::Origin origin{&source, i};
    target.add_origins(value, {&origin, 1});
  }
  builder.append(&source);
}

/// Stands in for a refused node's results, so that the nodes after it can be tried. False if it cannot.
bool bind_placeholders(Scope& scope, const ExportedNode& node, ir::Graph& target) {
  try {
    for (const ExportedArgument& output : flattened(node.outputs)) {
      const std::optional<ir::Type> type = scope.recorded_type(output);
      if (!type) return false;
      scope.bind(output, std::make_shared<Variable>(target.add_input(*type)));
    }
  } catch (const Error&) {
    return false;
  }
  return true;
}

}  // namespace

void import_nodes(Scope& scope, ir::Graph& target) {
  Findings& findings = scope.findings();
  const size_t earlier_refusals = findings.refusals.size();
  for (const ExportedNode& node : scope.graph().nodes) {
    if (is_size_arithmetic(node)) continue;
    findings.sources.push_back(source_of(node, findings.sources.size()));
    const ir::SourceNode& source = findings.sources.back();
    const size_t refusals_before_node = findings.refusals.size();
    try {
      import_node(scope, node, source, target);
    } catch (const Error& error) {
      // A refusal inside a subgraph has been recorded already.
      if (findings.refusals.size() == refusals_before_node)
        findings.refusals.push_back(fmt::format("{}: {}", source, error.what()));
      if (!bind_placeholders(scope, node, target)) break;
    }
  }
  if (findings.refusals.size() == earlier_refusals) return;

  constexpr size_t most_listed = 20;
  const std::span<const std::string> all = findings.refusals;
  if (all.size() == 1) refuse("{}", all.front());
  refuse("{} cannot be compiled{}:\n  {}", counted(all.size(), "node"),
         all.size() > most_listed ? "; the first are" : "", join(all.first(std::min(all.size(), most_listed)), "\n  "));
}

void require_known_operators(const ExportedGraph& graph) {
  UnknownOperators unknown;
  find_unknown(graph, unknown);
  if (unknown.empty()) return;
  std::string lines;
  for (const auto& [target, nodes] : unknown) {
    const std::string location = location_of(source_of(*nodes.front(), 0));
    lines += fmt::format("  {}: node {}{}{}\n", target, nodes.front()->name, location.empty() ? "" : " at " + location,
                         nodes.size() > 1 ? fmt::format(", and {} more", nodes.size() - 1) : "");
  }
  refuse(
      "{} not supported:\n{}Rewrite those lines with the operators of docs/operators.md, or try saving the program "
      "after run_decompositions(). An operator of your own can be defined from C++: see docs/libraries.md",
      unknown.size() == 1 ? "1 operator is" : fmt::format("{} operators are", unknown.size()), lines);
}

}  // namespace taper::import
