#include "taper/inspect/record.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "taper/ir/sizes/bindings.h"
#include "taper/ir/walk.h"
#include "taper/ops/core/control.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/quantization.h"

namespace taper::inspect {
namespace {

using ir::Node;
using ir::Value;

constexpr uint32_t int8_levels = 127;
constexpr uint32_t int4_levels = 7;

uint64_t key_of(uint32_t node) { return node; }
uint64_t key_of(OutputOf output) { return uint64_t{output.node} << 32 | output.output; }

/// Keeps the first of equal items.
template <class T>
void drop_repeats(std::vector<T>& items) {
  if (items.size() < 2) return;
  std::unordered_set<uint64_t> seen;
  std::erase_if(items, [&](T item) { return !seen.insert(key_of(item)).second; });
}

void add_origins(Value value, std::vector<OutputOf>& origins) {
  for (const ir::Origin& origin : value.origins()) origins.push_back({origin.node->index, origin.output});
}

/// FNV-1a. Dynamic sizes count only as such, because their names and bounds are not part of the model.
void hash_type(const ir::Type& type, uint64_t& hash) {
  const auto mix = [&](int64_t word) { hash = (hash ^ static_cast<uint64_t>(word)) * 0x100000001b3U; };
  mix(static_cast<int64_t>(type.dtype));
  for (const ir::Dim& dim : type.shape) mix(dim.is_static() ? dim.value() : -1);
}

/// The latest source node before `reader` that has `value` as an output.
std::optional<uint32_t> source_before(Value value, const ir::SourceNode& reader) {
  std::optional<uint32_t> latest;
  for (const ir::Origin& origin : value.origins()) {
    if (origin.node->index < reader.index) latest = std::max(latest.value_or(0), origin.node->index);
  }
  return latest;
}

std::optional<Grid> grid_of(const Node& node, const ir::Op<ops::PerTensor>& op) {
  const auto args = node.as(op);
  if (!args) return std::nullopt;
  return Grid{args->scale, static_cast<int32_t>(args->zero_point), static_cast<int32_t>(args->min),
              static_cast<int32_t>(args->max)};
}

/// Whether the source does this quantization itself.
bool is_in_source(const Node& node) {
  const auto origins = node.result().origins();
  return std::any_of(origins.begin(), origins.end(),
                     [](const ir::Origin& origin) { return origin.node->op.find("quantize") != std::string::npos; });
}

/// The source outputs that the integers of a `quantize` node stand for.
std::vector<OutputOf> quantized_origins(const Node& quantize) {
  std::vector<OutputOf> origins;
  for (const ir::Use& use : quantize.result().uses()) {
    if (use.node->is(ops::dequantize_per_tensor)) add_origins(use.node->result(), origins);
  }
  if (origins.empty() && !is_in_source(quantize)) add_origins(quantize.inputs().front(), origins);
  drop_repeats(origins);
  return origins;
}

Value unviewed(Value value) {
  while (value.producer() != nullptr && value.producer()->is(ops::view)) value = value.producer()->inputs().front();
  return value;
}

/// With one scale for a whole weight, a few large elements can leave the typical ones few steps.
uint32_t levels_in_use(const HostTensor& integers, int32_t zero_point) {
  constexpr double peak_over_rms = 3;
  const int64_t count = integers.numel();
  double energy = 0;
  for (int64_t i = 0; i < count; ++i) energy += std::pow(integers.at(i) - zero_point, 2);
  const double levels = peak_over_rms * std::sqrt(energy / static_cast<double>(std::max<int64_t>(count, 1)));
  return static_cast<uint32_t>(std::clamp<double>(levels, 1, int8_levels));
}

/// 0 unless the node computes with an operand that compiling quantized.
uint32_t weight_levels(const Node& node) {
  if (ops::is_quantized_embedding(node.op()) && !is_in_source(node))
    return node.is(ops::embedding_int4) ? int4_levels : int8_levels;
  uint32_t levels = UINT32_MAX;
  for (const Value input : node.inputs()) {
    const Node* producer = input.producer();
    if (producer == nullptr || !ops::is_dequantize(producer->op()) || is_in_source(*producer)) continue;
    const HostTensor* stored = producer->inputs().front().constant();
    const std::optional<Grid> grid = grid_of(*producer, ops::dequantize_per_tensor);
    levels = std::min(levels, producer->is(ops::dequantize_int4) ? int4_levels : int8_levels);
    if (grid && stored != nullptr) levels = std::min(levels, levels_in_use(*stored, grid->zero_point));
  }
  return levels == UINT32_MAX ? 0 : levels;
}

void record_results(const Node& node, bool in_partition, MethodDebug& debug) {
  for (const Value result : node.results()) {
    MethodDebug::Value& value = debug.values[result.id()];
    value.type = to_string(result.type());
    add_origins(result, value.origins);
  }
  if (const std::optional<Grid> grid = grid_of(node, ops::quantize_per_tensor)) {
    MethodDebug::Value& value = debug.values[node.result().id()];
    value.grid = grid;
    for (const OutputOf& origin : quantized_origins(node)) value.origins.push_back(origin);
  }
  // A view needs no instruction, so it is seen when what it shows is computed.
  if (node.is(ops::view) && !in_partition && is_static(node.result().shape())) {
    const auto shown = debug.values.find(node.inputs().front().id());
    if (shown != debug.values.end()) add_origins(node.result(), shown->second.origins);
  }
}

void record_nodes(const ir::Graph& graph, int32_t partition, MethodDebug& debug) {
  for (const Node& node : graph) {
    const auto call = node.as(ops::call_partition);
    const int32_t inner = call ? static_cast<int32_t>(call->index) : partition;
    MethodDebug::Node& entry = debug.nodes[node.id()] = {.op = std::string(node.op().name()), .partition = inner};
    for (const ir::SourceNode* source : node.covers()) entry.covers.push_back(source->index);
    for (const Value result : node.results()) entry.results.push_back(result.id());
    for (const ir::Subgraph& body : node.subgraphs()) record_nodes(*body, inner, debug);
    record_results(node, partition >= 0, debug);
  }
}

}  // namespace

MethodDebug record_source(const ir::Method& method, const pt2::Archive& archive) {
  MethodDebug debug{.name = method.name};
  for (const ir::SourceNode& node : *method.sources) debug.sources.push_back({node});
  for (const std::string& name : archive.tensor_names()) debug.weight_checksums.push_back(archive.checksum(name));
  for (const Value input : method.graph->inputs()) hash_type(input.type(), debug.types_hash);
  walk(*method.graph, [&](const Node& node) {
    for (const Value result : node.results()) {
      if (!result.origins().empty()) hash_type(result.type(), debug.types_hash);
    }
    for (const ir::SourceNode* source : node.covers()) {
      for (const Value input : node.inputs()) {
        if (const auto read = source_before(input, *source)) debug.sources[source->index].reads.push_back(*read);
      }
    }
  });
  for (MethodDebug::Source& source : debug.sources) drop_repeats(source.reads);
  return debug;
}

void record_quantization(const ir::Graph& graph, MethodDebug& debug) {
  walk(graph, [&](const Node& node) {
    if (const std::optional<Grid> grid = grid_of(node, ops::quantize_per_tensor); grid && !is_in_source(node)) {
      for (const OutputOf& origin : quantized_origins(node)) debug.quantized.emplace_back(origin, *grid);
      const ir::Values& inputs = graph.inputs();
      const auto input = std::find(inputs.begin(), inputs.end(), unviewed(node.inputs().front()));
      if (input != inputs.end())
        debug.quantized.emplace_back(OutputOf{OutputOf::inputs, static_cast<uint32_t>(input - inputs.begin())}, *grid);
    }
    if (!node.results().empty() && node.result().dtype() == DType::f16) {
      for (const ir::SourceNode* source : node.covers()) debug.sources[source->index].in_half = true;
    }
    if (const uint32_t levels = weight_levels(node)) {
      for (const ir::SourceNode* source : node.covers()) debug.sources[source->index].weight_levels = levels;
    }
  });
}

void record_graph(const ir::Graph& graph, MethodDebug& debug) {
  record_nodes(graph, -1, debug);
  for (auto& [id, value] : debug.values) drop_repeats(value.origins);
}

std::vector<std::string> changed_weights(const MethodDebug& debug, const ir::Method& source,
                                         const pt2::Archive& archive) {
  constexpr std::string_view verdict = "it was compiled from another graph";
  const MethodDebug given = record_source(source, archive);
  for (size_t i = 0; i < std::min(debug.sources.size(), given.sources.size()); ++i) {
    const ir::SourceNode &compiled = debug.sources[i].node, &found = given.sources[i].node;
    require(compiled.name == found.name && compiled.op == found.op, "{}: it has {} where {} has {}", verdict, compiled,
            archive.path(), found);
  }
  require(debug.sources.size() == given.sources.size(), "{}, with {} where {} has {}", verdict,
          counted(debug.sources.size(), "node"), archive.path(), given.sources.size());
  require(debug.types_hash == given.types_hash, "{}, with the nodes of {} but other shapes or dtypes", verdict,
          archive.path());
  std::vector<std::string> changed;
  for (size_t i = 0; i < given.weight_checksums.size(); ++i) {
    if (i >= debug.weight_checksums.size() || debug.weight_checksums[i] != given.weight_checksums[i])
      changed.push_back(archive.tensor_names()[i]);
  }
  return changed;
}

}  // namespace taper::inspect
