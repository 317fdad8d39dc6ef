#include "taper/backends/neutron/compile/nxp_compiler.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "taper/backends/neutron/payload/payload.h"
#include "taper/sdk/toolset.h"
#include "taper/support/error_context.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"
#include "taper/support/process.h"
#include "taper/support/temporary_folder.h"
#include "taper/support/text.h"

namespace taper::backends::neutron {
namespace {

using tflite::Id;
using tflite::Model;

/// The microcode, the weights and the kernels are the operator's last inputs.
constexpr size_t part_count = 3;
constexpr size_t max_arguments = UINT8_MAX;

const tflite::Operator& only_operator(const Model& compiled) {
  std::set<std::string> left;
  for (const tflite::Operator& op : compiled.operators) {
    if (op.op != tflite::Op::CUSTOM || op.custom_name != "NeutronGraph") left.insert(op.name());
  }
  require(left.empty(),
          "it left {} off the NPU; keep those nodes on the CPU with --skip-delegate-node-ops or "
          "--skip-delegate-node-ids, or a whole small partition with --min-acc-module-size",
          join(left));
  require(compiled.operators.size() == 1, "expected one NeutronGraph operator, found {}", compiled.operators.size());
  return compiled.operators.front();
}

/// The inputs or the outputs of a model.
struct Boundary {
  const Model& model;
  const std::vector<Id>& ids;
};

/// For each of the NPU's tensors, its place among the delegate's. Names decide if the compiler has kept them.
std::vector<uint8_t> places_of(std::span<const Id> tensors, const Boundary& compiled, const Boundary& source,
                               std::string_view kind) {
  require(compiled.ids.size() == source.ids.size(), "expected {}, found {}", counted(source.ids.size(), kind),
          compiled.ids.size());
  std::vector<uint8_t> places;
  for (const Id id : tensors) {
    const auto found = std::ranges::find(compiled.ids, id);
    require(found != compiled.ids.end(), "an {0} of its NeutronGraph is not an {0} of the model", kind);
    const auto named = std::ranges::find_if(
        source.ids, [&](Id own) { return source.model.tensors[own].name == compiled.model.tensors[id].name; });
    places.push_back(named != source.ids.end() ? named - source.ids.begin() : found - compiled.ids.begin());
  }
  return places;
}

void append_padded(Bytes part, std::vector<std::byte>& blob) {
  blob.insert(blob.end(), part.begin(), part.end());
  blob.resize(align_up(blob.size(), payload_alignment));
}

std::vector<uint8_t> header_of(const tflite::Operator& graph, const Model& compiled, const Model& source) {
  const size_t outputs = source.outputs.size();
  require(graph.outputs.size() == outputs + 1 || graph.outputs.size() == outputs + 3,
          "expected its NeutronGraph to have {}, and one or three more for the driver; it has {}",
          counted(outputs, "output"), graph.outputs.size());
  const std::vector<uint8_t> input_places = places_of(std::span(graph.inputs).first(graph.inputs.size() - part_count),
                                                      {compiled, compiled.inputs}, {source, source.inputs}, "input");
  const std::vector<uint8_t> output_places = places_of(
      std::span(graph.outputs).first(outputs), {compiled, compiled.outputs}, {source, source.outputs}, "output");
  require(std::set(output_places.begin(), output_places.end()).size() == outputs, "it does not write every output");

  std::vector<uint8_t> header{static_cast<uint8_t>(input_places.size()), static_cast<uint8_t>(outputs),
                              static_cast<uint8_t>(source.inputs.size())};
  // No argument is channels-last: the model transposes them itself.
  header.resize(header.size() + input_places.size() + outputs);
  header.insert(header.end(), input_places.begin(), input_places.end());
  header.insert(header.end(), output_places.begin(), output_places.end());
  header.push_back(graph.outputs.size() == outputs + 1 ? 0 : 1);
  return header;
}

std::vector<std::byte> pack(const Model& compiled, const Model& source) {
  const tflite::Operator& graph = only_operator(compiled);
  require(graph.inputs.size() >= part_count && std::ranges::count(graph.inputs, -1) == 0,
          "its NeutronGraph lacks the microcode, the weights or the kernels");
  const std::vector<uint8_t> header = header_of(graph, compiled, source);
  std::vector<std::byte> blob;
  append_padded(std::as_bytes(std::span(header)), blob);
  std::vector<size_t> sizes;
  for (const Id part : std::span(graph.inputs).last(part_count)) {
    append_padded(compiled.tensors[part].data.bytes, blob);
    sizes.push_back(align_up(compiled.tensors[part].data.bytes.size(), payload_alignment));
  }
  // A runtime finds the parts only by what the microcode says.
  const Payload payload = check(read_payload(blob));
  require(payload.microcode.size() == sizes[0] && payload.weights.size() == sizes[1],
          "the microcode gives its own size and the weights' as {} and {} bytes, but they have {} and {}",
          payload.microcode.size(), payload.weights.size(), sizes[0], sizes[1]);
  return blob;
}

}  // namespace

std::string find_compiler(const std::string& named) {
  const sdk::Toolset& sdk = sdk::toolset("neutron");
  std::error_code ignored;
  std::string path = named.empty() ? std::string(sdk.programs.front()) : named;
  if (named.empty() || !std::filesystem::is_regular_file(path, ignored) || ::access(path.c_str(), X_OK) != 0)
    path = path.find('/') == std::string::npos ? find_on_path(path) : "";
  require(!path.empty(), "{}: {}",
          named.empty() ? fmt::format("{} is not on the PATH", sdk.title)
                        : fmt::format("--neutron-compiler names {}, which is not an executable file", named),
          sdk.by_hand);
  return std::filesystem::absolute(path);
}

std::vector<std::byte> compile_payload(const std::string& compiler, const Model& model, Bytes file) {
  require(std::max(model.inputs.size(), model.outputs.size()) <= max_arguments,
          "a Neutron payload has up to {} inputs and as many outputs, not {} and {}", max_arguments,
          model.inputs.size(), model.outputs.size());
  const TemporaryFolder folder;
  const std::string input = folder.file("partition.tflite"), output = folder.file("compiled.tflite");
  write_file(input, text_of(file));
  const std::string name = fmt::format("NXP's compiler ({})", compiler);
  const ProcessResult result = run_process_checked(
      name, {.command = {compiler, "--input", input, "--output", output, "--target", std::string(chip)},
             .time_limit = sdk::time_limit(),
             .folder = folder.path()});
  require(std::filesystem::exists(output), "{} wrote no result; it {}", name, result.describe());
  const SharedBytes compiled = MappedFile::open(output);
  return within("the result of " + name, [&] { return pack(tflite::read(compiled.bytes), model); });
}

}  // namespace taper::backends::neutron
