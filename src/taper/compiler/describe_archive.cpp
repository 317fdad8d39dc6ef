#include <map>
#include <set>

#include "taper/compiler/compiler.h"
#include "taper/import/exported.h"
#include "taper/import/import.h"
#include "taper/ir/text/print.h"
#include "taper/support/error_context.h"
#include "taper/support/text.h"

namespace taper::compiler {
namespace {

void count_operators(const import::ExportedGraph& graph, std::map<std::string, size_t>& counts) {
  for (const import::ExportedNode& node : graph.nodes) {
    ++counts[node.target];
    for (const import::ExportedArgument& input : node.inputs) {
      if (input.graph) count_operators(*input.graph, counts);
    }
  }
}

std::string size_lines(const ir::Method& method) {
  std::vector<ir::SymbolPtr> symbols;
  for (const ir::Value input : method.graph->inputs()) {
    for (const ir::Dim& dim : input.shape()) dim.collect_symbols(symbols);
  }
  std::string text;
  for (const ir::SymbolPtr& symbol : symbols) {
    const auto [least, most] = symbol->range;
    text += fmt::format("  size     {} from {}{}\n", symbol->name, least,
                        most == INT64_MAX ? ", with no bound" : fmt::format(" to {}", most));
  }
  for (const ir::Guard& guard : method.guards) text += fmt::format("  needs    {}\n", guard.text);
  return text;
}

std::string method_lines(const ir::Method& method, bool detailed) {
  std::string text;
  const ir::Values& inputs = method.graph->inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    text += fmt::format("  {:<9}{}: {}\n", i < method.user_input_count() ? "input" : "state", inputs[i].name(),
                        inputs[i].type());
  }
  const ir::Values outputs = method.graph->outputs();
  for (size_t i = 0; i < method.user_output_count(); ++i)
    text += fmt::format("  output   {}: {}\n", i, outputs[i].type());
  text += size_lines(method);
  return detailed ? text + ir::print(*method.graph, {.max_constant_elements = 16, .provenance = true}) : text;
}

std::string weight_line(const pt2::Archive& archive) {
  std::set<std::pair<std::string, int64_t>> seen;
  uint64_t bytes = 0;
  for (const std::string& name : archive.tensor_names()) {
    const pt2::TensorInfo& info = archive.info(name);
    if (seen.emplace(info.storage, info.offset).second)
      bytes += info.shape.checked_bytes(size_of(info.dtype)).value_or(0);
  }
  return fmt::format("  weights  {}, {}\n", counted(seen.size(), "tensor"), byte_count(bytes));
}

}  // namespace

std::string describe_archive(const std::string& path, bool detailed) {
  const pt2::Archive archive(path);
  const import::ExportedProgram program =
      within(path, [&] { return import::read_exported_program(archive.graph_json().text()); });
  std::string text = fmt::format("torch.export archive, from torch {}\n", program.torch_version);
  try {
    text += method_lines(import::import_archives({&archive, 1}, {}).front().method, detailed);
    text += weight_line(archive);
  } catch (const Error& error) {
    text += fmt::format("Taper cannot compile it: {}\n", error.what());
  }
  std::map<std::string, size_t> counts;
  count_operators(program.graph, counts);
  text += "operators\n";
  for (const auto& [name, count] : counts) text += fmt::format("{:>7}  {}\n", count, name);
  return text;
}

}  // namespace taper::compiler
