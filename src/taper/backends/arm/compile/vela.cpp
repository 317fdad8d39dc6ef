#include "taper/backends/arm/compile/vela.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <sstream>

#include "taper/backends/arm/ethos_u/stream.h"
#include "taper/formats/npy/npy.h"
#include "taper/formats/zip/reader.h"
#include "taper/partition/backend.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"
#include "taper/support/temporary_folder.h"
#include "taper/support/text.h"

namespace taper::backends::arm {
namespace {

namespace block = ethos_u::block;

void append_block(std::vector<std::byte>& blob, std::string_view name, Bytes data = {}) {
  ethos_u::BlockHeader header{.length = static_cast<uint32_t>(data.size())};
  name.copy(header.name, sizeof(header.name));
  const Bytes start = std::as_bytes(std::span(&header, 1));
  blob.insert(blob.end(), start.begin(), start.end());
  blob.insert(blob.end(), data.begin(), data.end());
  blob.resize(align_up(blob.size(), ethos_u::alignment));
}

HostTensor array_named(const zip::Reader& arrays, const std::string& name) {
  return npy::read(arrays.read(name + ".npy"));
}

/// The count, and then each Placement.
std::vector<int32_t> placements(const zip::Reader& arrays, const std::string& kind) {
  constexpr int64_t rank = std::size(ethos_u::Placement().shape);
  const HostTensor shapes = array_named(arrays, kind + "_shape");
  const HostTensor rest[] = {array_named(arrays, kind + "_elem_size"), array_named(arrays, kind + "_offset"),
                             array_named(arrays, kind + "_region")};
  const int64_t count = rest[0].numel();
  require(shapes.numel() == count * rank && rest[1].numel() == count && rest[2].numel() == count,
          "its {}s do not have {} axes each", kind, rank);
  std::vector<int32_t> words{static_cast<int32_t>(count)};
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t axis = 0; axis < rank; ++axis) words.push_back(shapes.at<int32_t>(i * rank + axis));
    for (const HostTensor& field : rest) words.push_back(field.at<int32_t>(i));
    require(words.back() == ethos_u::scratch_region, "an {} is outside the scratch region, where firmware expects it",
            kind);
  }
  return words;
}

void read_arrays(const zip::Reader& arrays, VelaOutput& output) {
  const SharedBytes commands = npy::read_raw(arrays.read("cmd_data.npy"));
  const SharedBytes weights = npy::read_raw(arrays.read("weight_data.npy"));
  const HostTensor scratch = array_named(arrays, "scratch_shape");
  require(scratch.numel() > 0, "it has no scratch size");
  const auto scratch_size = scratch.at<uint32_t>(0);
  const std::vector<int32_t> inputs = placements(arrays, "input"), outputs = placements(arrays, "output");
  append_block(output.blob, block::first);
  append_block(output.blob, block::commands, commands.bytes);
  append_block(output.blob, block::weights, weights.bytes);
  append_block(output.blob, block::scratch_size, std::as_bytes(std::span(&scratch_size, 1)));
  append_block(output.blob, block::inputs, std::as_bytes(std::span(inputs)));
  append_block(output.blob, block::outputs, std::as_bytes(std::span(outputs)));
  append_block(output.blob, block::last);
  output.inputs = inputs[0];
  output.outputs = outputs[0];
  output.flash_bytes = std::ssize(commands.bytes) + std::ssize(weights.bytes);
}

/// The summary has a line of names and a line of values.
void read_estimates(std::string_view summary, VelaOutput& output) {
  const size_t line_end = std::min(summary.find_first_of("\r\n"), summary.size());
  std::istringstream names(std::string(summary.substr(0, line_end))), values(std::string(summary.substr(line_end)));
  std::map<std::string, double, std::less<>> columns;
  for (std::string name, value; std::getline(names, name, ',') && std::getline(values, value, ',');)
    columns[name] = std::strtod(value.c_str(), nullptr);
  const auto column = [&](const char* name) {
    require(columns.contains(name), "its summary has no {}", name);
    return columns[name];
  };
  output.cycles = column("cycles_total");
  output.milliseconds = column("inference_time") * 1e3;
  output.sram_bytes = std::llround(column("sram_memory_used") * 1024);
  output.dram_bytes = std::llround(column("dram_memory_used") * 1024);
}

std::string summary_in(const TemporaryFolder& folder) {
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().filename().string().starts_with("graph_summary_")) return entry.path();
  }
  refuse("it has no summary");
}

}  // namespace

VelaOutput run_vela(const Tool& vela, Bytes tosa, const std::vector<std::string>& flags) {
  const TemporaryFolder folder;
  write_file(folder.file("graph.tosa"), text_of(tosa));
  std::vector<std::string> arguments = flags;
  arguments.insert(arguments.end(), {"--output-dir=.", "graph.tosa"});
  const ProcessResult result = vela.attempt(arguments, folder.path());
  if (!result.succeeded()) throw partition::NodesRefused("Vela " + result.describe());
  try {
    VelaOutput output{.flags = flags};
    read_arrays(zip::Reader(MappedFile::open(folder.file("graph_vela.npz"))), output);
    read_estimates(MappedFile::open(summary_in(folder)).text(), output);
    return output;
  } catch (const Error& error) {
    vela.blame(fmt::format("left a result that Taper cannot use: {}", error.what()));
  }
}

}  // namespace taper::backends::arm
