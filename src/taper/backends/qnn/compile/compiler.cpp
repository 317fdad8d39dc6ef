#include "taper/backends/qnn/compile/compiler.h"

#include <simdjson.h>

#include <filesystem>

#include "taper/backends/qnn/provider/provider.h"
#include "taper/onnx/format/model.h"
#include "taper/onnx/format/names.h"
#include "taper/onnx/format/precompiled.h"
#include "taper/onnx/host/precompile.h"
#include "taper/partition/backend.h"
#include "taper/sdk/toolset.h"
#include "taper/support/mapped_file.h"
#include "taper/support/process.h"
#include "taper/support/temporary_folder.h"

namespace taper::backends::qnn {
namespace {

using partition::NodesRefused;

constexpr const char* output_file = "compiled.onnx";
constexpr const char* trace_file = "qnn_op_trace.json";

/// Those of Taper's nodes that the provider's trace lists as unsupported.
Reasons read_refusals(const std::string& path) {
  simdjson::dom::parser parser;
  simdjson::dom::array nodes;
  Reasons reasons;
  if (parser.load(path)["unsupported_nodes"].get(nodes) != simdjson::SUCCESS) return reasons;
  for (const simdjson::dom::element node : nodes) {
    const auto text = [&](const char* key) {
      std::string_view value;
      return node[key].get(value) == simdjson::SUCCESS ? value : "";
    };
    const std::optional<uint32_t> id = onnx::node_id_in(text("node_name"));
    if (id)
      reasons.try_emplace(*id, fmt::format("Qualcomm's provider refuses its {}: {}", text("op_type"), text("reason")));
  }
  return reasons;
}

/// The child's own message comes after the libraries' log.
std::string last_line(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  return std::string(text.substr(text.rfind('\n') + 1));
}

/// Of the child's files, the one whose name ends so; or nothing.
SharedBytes file_ending(const TemporaryFolder& folder, std::string_view ending) {
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().string().ends_with(ending)) return MappedFile::open(entry.path());
  }
  return {};
}

ProcessResult compile_in(const TemporaryFolder& folder, Bytes model, onnx::Placement placement) {
  placement.provider_options.insert(placement.provider_options.end(),
                                    {{"enable_framework_op_trace", "1"}, {"framework_op_trace_dir", folder.path()}});
  // Each compile starts from the same state, which its bytes depend on, and may crash or hang without harm.
  ProcessResult result = run_forked([&] { onnx::precompile(model, placement, folder.file(output_file)); },
                                    {.time_limit = sdk::time_limit(), .folder = folder.path()});
  require(result.ending != ProcessResult::Ending::timed_out, "Qualcomm's compiler {}", result.describe());
  return result;
}

/// A failure says something about a partition only if the compiler works at all.
void require_working_compiler(const Chip& chip) {
  const onnx::Port input{onnx::input_name(0), DType::f32, {int64_t{1}}},
      output{onnx::output_name(0), DType::f32, input.shape};
  const SharedBytes least = onnx::serialize({{input}, {output}, {}, {{"Relu", "relu", {input.name}, {output.name}}}});
  const ProcessResult result = compile_in(TemporaryFolder(), least.bytes, placement_on(chip));
  require(result.succeeded(), "Qualcomm's compiler cannot compile even a ReLU for {}: it {}", chip.name,
          result.describe());
}

}  // namespace

Compiled compile(Bytes model, const Chip& chip, bool for_operator_trace, Reasons& refused) {
  const TemporaryFolder folder;
  onnx::Placement placement = placement_on(chip);
  if (for_operator_trace) {
    placement.provider_options.insert(
        placement.provider_options.end(),
        {{"profiling_level", "optrace"}, {"profiling_file_path", folder.file("profile.csv")}});
  }
  const ProcessResult result = compile_in(folder, model, placement);
  if (!result.succeeded()) {
    const Reasons listed = read_refusals(folder.file(trace_file));
    refused.insert(listed.begin(), listed.end());
    if (!listed.empty()) throw NodesRefused(listed.begin()->second, {listed.begin()->first});
    require_working_compiler(chip);
    throw NodesRefused(result.ending == ProcessResult::Ending::signalled
                           ? "Qualcomm's compiler " + ProcessResult{result.ending, result.code}.describe()
                           : "Qualcomm's compiler fails: " + last_line(result.errors));
  }
  Compiled compiled{onnx::at_oldest_version(MappedFile::open(folder.file(output_file)).bytes)};
  compiled.context_binary = onnx::context_binary_in(compiled.model.bytes);
  compiled.schematic = file_ending(folder, "_schematic.bin");
  return compiled;
}

}  // namespace taper::backends::qnn
