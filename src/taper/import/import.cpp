#include "taper/import/import.h"

#include <set>

#include "taper/import/guards.h"
#include "taper/import/leaves.h"
#include "taper/import/nodes.h"
#include "taper/ir/builder.h"
#include "taper/ir/verify.h"
#include "taper/support/error_context.h"
#include "taper/support/text.h"

namespace taper::import {
namespace {

using Kind = ExportedArgument::Kind;
using Names = std::set<std::string>;

bool is_weight(const ExportedRole& role) {
  return role.kind == "parameter" || role.kind == "buffer" || role.kind == "tensor_constant";
}

/// One attempt at a method, given which weights are state.
class MethodImporter {
 public:
  MethodImporter(const pt2::Archive& archive, const ExportedProgram& program, const ImportOptions& options,
                 const Names& state_names)
      : archive_(archive),
        program_(program),
        state_names_(state_names),
        numbers_(program.ranges, options.max_dynamic_size) {}

  /// The result is right only if `written_weights` are all among the state names.
  Imported run() {
    ir::Builder builder(graph_);
    bind_inputs();
    builder.append();
    import_nodes(scope_, graph_);
    const ir::Values outputs = read_outputs();
    builder.append();
    graph_.set_outputs(outputs);

    method_.input_tree = program_.input_tree;
    method_.output_tree = program_.output_tree;
    method_.leaves = describe_leaves(program_);
    std::vector<std::string> warnings;
    for (const std::string& guard : import_guards(program_, numbers_, method_)) {
      warnings.push_back(fmt::format("the export assumes that {}, which is not checked at run time", guard));
    }
    return {method_, warnings};
  }

  Names written_weights() const {
    Names names;
    for (const auto& [name, variable] : weights_) {
      if (variable->was_written()) names.insert(name);
    }
    return names;
  }

 private:
  void bind_inputs() {
    for (size_t i = 0; i < program_.input_roles.size(); ++i) {
      const ExportedRole& role = program_.input_roles[i];
      const ExportedArgument& input = program_.graph.inputs[i];
      if (is_weight(role)) {
        scope_.bind(input, weight(role.target));
      } else if (role.kind == "user_input") {
        // An input that was neither a tensor nor dynamic is already built into the graph.
        if (input.kind == Kind::tensor || input.kind == Kind::number)
          within("input " + input.name, [&] { bind_user_input(input); });
      } else {
        require(role.kind == "constant_input", "an input of the kind '{}' is not supported", role.kind);
      }
    }
  }

  void bind_user_input(const ExportedArgument& input) {
    ir::Type type;
    if (input.kind == Kind::tensor) {
      const ExportedTensor& recorded = program_.graph.tensor(input.name);
      require(recorded.dense, "sparse tensors are not supported");
      type.dtype = pt2::dtype_numbered(recorded.dtype);
      for (const ExportedNumber& size : recorded.sizes) type.shape.push_back(numbers_.declare_input_size(size));
    } else {
      type.dtype = program_.graph.number(input.name).dtype;
    }
    inputs_.push_back(std::make_shared<Variable>(graph_.add_input(type, input.name)));
    scope_.bind(input, inputs_.back());
  }

  /// Tied weights are one variable.
  VariablePtr weight(const std::string& name) {
    const VariablePtr variable = std::make_shared<Variable>([this, name] { return load_weight(name); });
    if (!state_names_.contains(name)) return weights_[name] = variable;
    const pt2::TensorInfo& info = archive_.info(name);
    const auto [first, is_new] = state_storages_.try_emplace(info.storage, name);
    if (is_new || info.shape.numel() == 0) return weights_[name] = variable;
    require(static_cast<const TensorLayout&>(info) == archive_.info(first->second),
            "{} and {} overlap in memory and are written in place, which is not supported", first->second, name);
    return weights_[name] = weights_.at(first->second);
  }

  ir::Value load_weight(const std::string& name) {
    const HostTensor tensor = archive_.tensor(name);
    if (!state_names_.contains(name)) return graph_.add_constant(tensor, name);
    method_.states.push_back({name, tensor});
    inputs_.push_back(weights_.at(name));
    return graph_.add_input({tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()}}, name);
  }

  VariablePtr mutation_target(const ExportedRole& role) {
    if (role.kind == "user_input_mutation") return scope_.variable({.kind = Kind::tensor, .name = role.target});
    require((role.kind == "buffer_mutation" || role.kind == "parameter_mutation") && weights_.contains(role.target),
            "an output of the kind '{}' is not supported; export the model for inference", role.kind);
    return weights_.at(role.target);
  }

  ir::Values read_outputs() {
    ir::Values outputs;
    std::vector<std::pair<VariablePtr, ir::Value>> declared_writes;
    for (size_t i = 0; i < program_.output_roles.size(); ++i) {
      const ExportedArgument& output = program_.graph.outputs[i];
      if (output.kind == Kind::literal && output.literal.is_none()) continue;
      if (program_.output_roles[i].kind == "user_output") {
        require(!scope_.is_complex(output), "the output {} is complex; return torch.view_as_real() of it", output.name);
        outputs.push_back(scope_.tensor(output));
      } else {
        declared_writes.emplace_back(mutation_target(program_.output_roles[i]), scope_.tensor(output));
      }
    }
    for (const auto& [variable, value] : declared_writes) {
      require(may_be_equal(variable->read().type(), value.type()), "a write changes the type of {}",
              variable->read().name());
      variable->write(value);
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!inputs_[i]->was_written()) continue;
      method_.mutated.push_back(i);
      outputs.push_back(inputs_[i]->read());
    }
    return outputs;
  }

  const pt2::Archive& archive_;
  const ExportedProgram& program_;
  const Names& state_names_;
  ir::Method method_;
  ir::Graph& graph_ = *method_.graph;
  Numbers numbers_;
  Findings findings_{*method_.sources};
  Scope scope_{program_.graph, numbers_, findings_};
  /// One for each input of the graph.
  Variables inputs_;
  std::map<std::string, VariablePtr> weights_;
  std::map<std::string, std::string> state_storages_;
};

/// Adds the written weights to `state_names`, with every weight that shares their memory.
void add_state(const pt2::Archive& archive, const Names& written, Names& state_names) {
  if (written.empty()) return;
  Names storages;
  for (const std::string& name : written) storages.insert(archive.info(name).storage);
  for (const std::string& name : archive.tensor_names()) {
    if (storages.contains(archive.info(name).storage)) state_names.insert(name);
  }
}

}  // namespace

std::vector<Imported> import_archives(std::span<const pt2::Archive> archives, const ImportOptions& options) {
  std::vector<ExportedProgram> programs;
  for (const pt2::Archive& archive : archives) {
    const SharedBytes json = archive.graph_json();
    within(archive.path(), [&] {
      programs.push_back(read_exported_program(json.text()));
      require_known_operators(programs.back().graph);
    });
    json.done_reading();
  }

  // A default export does not declare which buffers it writes. Importing finds out, and then starts again.
  Names state_names;
  while (true) {
    Names found = state_names;
    std::vector<Imported> methods;
    for (size_t i = 0; i < archives.size(); ++i) {
      within(archives[i].path(), [&] {
        MethodImporter importer(archives[i], programs[i], options, state_names);
        methods.push_back(importer.run());
        ir::verify(*methods.back().method.graph);
        add_state(archives[i], importer.written_weights(), found);
      });
    }
    if (found == state_names) return methods;
    state_names = std::move(found);
  }
}

}  // namespace taper::import
