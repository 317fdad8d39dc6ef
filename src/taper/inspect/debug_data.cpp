#include "taper/inspect/debug_data.h"

#include <cmath>

#include "taper/formats/pte/copy_budget.h"
#include "taper/formats/pte/version.h"
#include "taper/formats/pte/wire_access.h"
#include "taper/formats/pte/writer/building.h"
#include "taper/support/error.h"
#include "taper/wire/debug_data_generated.h"

namespace taper::inspect {
namespace {

using flatbuffers::FlatBufferBuilder;
using pte::build_tables;
using pte::items;

constexpr std::string_view identifier = "TPDB";
constexpr uint32_t version = 1;

wire::Grid to_wire(const Grid& grid) { return {grid.scale, grid.zero_point, grid.min, grid.max}; }

auto build_method(FlatBufferBuilder& builder, const MethodDebug& method) {
  const auto text = [&](const std::string& string) { return builder.CreateSharedString(string); };
  const auto sources = build_tables(builder, method.sources, [&](const MethodDebug::Source& source) {
    const auto name = text(source.node.name), op = text(source.node.op), module = text(source.node.module);
    const auto line = text(source.node.line), fallback = text(source.fallback);
    return wire::CreateSource(builder, name, op, module, line, builder.CreateVector(source.reads), source.weight_levels,
                              fallback, source.in_half);
  });
  const auto nodes = build_tables(builder, method.nodes, [&](const auto& entry) {
    const auto& [id, node] = entry;
    const auto op = text(node.op);
    const auto covers = builder.CreateVector(node.covers), results = builder.CreateVector(node.results);
    return wire::CreateNode(builder, id, op, covers, results, node.partition);
  });
  const auto values = build_tables(builder, method.values, [&](const auto& entry) {
    const auto& [id, value] = entry;
    std::vector<wire::OutputOf> origins;
    for (const OutputOf& origin : value.origins) origins.emplace_back(origin.node, origin.output);
    const wire::Grid grid = to_wire(value.grid.value_or(Grid()));
    const auto type = text(value.type);
    return wire::CreateValue(builder, id, type, builder.CreateVectorOfStructs(origins), value.grid ? &grid : nullptr);
  });
  std::vector<wire::QuantizedOutput> outputs;
  for (const auto& [source, grid] : method.quantized)
    outputs.emplace_back(to_wire(grid), wire::OutputOf(source.node, source.output));
  const auto quantized = builder.CreateVectorOfStructs(outputs);
  const auto partitions = build_tables(builder, method.partitions, text);
  const auto checksums = builder.CreateVector(method.weight_checksums);
  const auto name = text(method.name), target = text(method.target);
  return wire::CreateMethod(builder, name, target, method.types_hash, checksums, sources, quantized, nodes, values,
                            partitions);
}

class MethodReader {
 public:
  MethodReader(const wire::Method& method, pte::CopyBudget& budget) : method_(method), budget_(budget) {}

  MethodDebug read() const {
    check(budget_.spend(method_.partitions(), method_.quantized()));
    MethodDebug debug{text(method_.name()), text(method_.target()), method_.types_hash(),
                      numbers(method_.weight_checksums())};
    for (const flatbuffers::String* backend : items(method_.partitions())) debug.partitions.push_back(text(backend));
    for (const wire::Source* source : items(method_.sources())) {
      const ir::SourceNode node{static_cast<uint32_t>(debug.sources.size()), text(source->name()), text(source->op()),
                                text(source->module_path()), text(source->line())};
      debug.sources.push_back(
          {node, sources(source->reads()), source->weight_levels(), text(source->fallback()), source->in_half()});
    }
    for (size_t i = 0; i < items(method_.quantized()).size(); ++i) {
      wire::QuantizedOutput entry;  // A copy, because the verifier does not check eight-byte alignment.
      std::memcpy(static_cast<void*>(&entry), method_.quantized()->Data() + i * sizeof(entry), sizeof(entry));
      debug.quantized.emplace_back(output(entry.source()), grid(entry.grid()));
    }
    for (const wire::Node* node : items(method_.nodes())) {
      require_sound(node->partition() >= -1 && node->partition() < std::ssize(debug.partitions));
      debug.nodes[node->id()] = {text(node->op()), sources(node->covers()), numbers(node->results()),
                                 node->partition()};
    }
    for (const wire::Value* value : items(method_.values())) {
      MethodDebug::Value& added = debug.values[value->id()] = {text(value->type())};
      check(budget_.spend(value->origins()));
      for (const wire::OutputOf* origin : items(value->origins())) added.origins.push_back(output(*origin));
      if (value->grid() != nullptr) added.grid = grid(*value->grid());
    }
    return debug;
  }

  static void require_sound(bool sound) { require(sound, "the debug data is damaged"); }

 private:
  std::string text(const flatbuffers::String* string) const {
    check(budget_.spend(string));
    return std::string(pte::text_of(string));
  }

  std::vector<uint32_t> numbers(const flatbuffers::Vector<uint32_t>* vector) const {
    check(budget_.spend(vector));
    return {items(vector).begin(), items(vector).end()};
  }

  static Grid grid(const wire::Grid& grid) {
    require_sound(grid.min() <= grid.max() && std::isfinite(grid.scale()));
    return {grid.scale(), grid.zero_point(), grid.min(), grid.max()};
  }

  std::vector<uint32_t> sources(const flatbuffers::Vector<uint32_t>* indices) const {
    for (const uint32_t index : items(indices)) require_sound(pte::has_index(method_.sources(), index));
    return numbers(indices);
  }

  OutputOf output(const wire::OutputOf& output) const {
    require_sound(output.node() == OutputOf::inputs || pte::has_index(method_.sources(), output.node()));
    return {output.node(), output.output()};
  }

  const wire::Method& method_;
  pte::CopyBudget& budget_;
};

}  // namespace

const MethodDebug::Node* MethodDebug::find_node(std::optional<uint32_t> id) const {
  const auto found = id ? nodes.find(*id) : nodes.end();
  return found != nodes.end() ? &found->second : nullptr;
}

HostTensor encode_debug_data(std::span<const MethodDebug> methods) {
  FlatBufferBuilder builder;
  const auto tables =
      build_tables(builder, methods, [&](const MethodDebug& method) { return build_method(builder, method); });
  builder.Finish(wire::CreateDebugData(builder, version, tables), identifier.data());
  const SharedBytes copy = SharedBytes::copy_of(pte::finished_bytes(builder));
  return {DType::u8, {std::ssize(copy.bytes)}, copy.bytes.data(), copy.storage};
}

std::vector<MethodDebug> decode_debug_data(Bytes data) {
  require(pte::has_magic(data, 4, identifier), "expected the debug data that `taper compile` writes");
  check(pte::check_flatbuffer_version("the debug data", data, identifier, version));
  const auto* root = pte::verified_root<wire::DebugData>(data);
  MethodReader::require_sound(root != nullptr);
  std::vector<MethodDebug> methods;
  pte::CopyBudget budget(data.size());
  for (const wire::Method* method : items(root->methods())) methods.push_back(MethodReader(*method, budget).read());
  return methods;
}

}  // namespace taper::inspect
