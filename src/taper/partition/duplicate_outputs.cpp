#include "taper/partition/duplicate_outputs.h"

#include <set>
#include <unordered_map>

#include "taper/ir/copy.h"
#include "taper/ops/core/control.h"

namespace taper::partition {
namespace {

using ir::Node;
using ir::Value;

std::vector<size_t> deduplicate(ir::Graph& graph, const Node& call, ops::CallPartition args,
                                passes::PassContext& context) {
  const ir::Values outputs = args.body->outputs();
  require(outputs.size() == call.results().size(), "partition {} has {}, but its caller uses {}", args.index,
          counted(outputs.size(), "output"), counted(call.results().size(), "result"));
  std::unordered_map<Value, size_t> new_index_of;
  std::vector<size_t> map, kept;
  for (size_t old = 0; old < outputs.size(); ++old) {
    require(may_be_equal(outputs[old].type(), call.results()[old].type()),
            "output {} of partition {} is {}, but its caller uses it as {}", old, args.index, outputs[old].type(),
            call.results()[old].type());
    const auto [entry, is_new] = new_index_of.try_emplace(outputs[old], kept.size());
    map.push_back(entry->second);
    if (is_new) kept.push_back(old);
    if (!is_new && context.log)
      context.log(fmt::format("partition {}: output {} repeats output {}, and is replaced by it", args.index, old,
                              kept[entry->second]));
  }
  if (kept.size() == outputs.size()) return map;

  // Another call may share the body.
  args.body = clone(*args.body);
  const ir::Values cloned = args.body->outputs();
  ir::Values unique;
  for (const size_t old : kept) unique.push_back(cloned[old]);
  args.body->set_outputs(unique);

  const Node& replacement = graph.draft(ops::call_partition, args.pack(), types_of(unique));
  graph.insert(replacement, call);
  graph.add_covers(replacement, call.covers());
  for (size_t old = 0; old < outputs.size(); ++old)
    graph.replace_uses(call.results()[old], replacement.results()[map[old]]);
  graph.erase(call);
  return map;
}

void visit(ir::Graph& graph, const std::set<int64_t>& wanted, passes::PassContext& context, OutputMaps& maps) {
  for (const Node *node = graph.exit().next(), *next = nullptr; node != &graph.exit(); node = next) {
    next = node->next();
    if (const auto call = node->as(ops::call_partition)) {
      if (wanted.contains(call->index)) maps[call->index] = deduplicate(graph, *node, *call, context);
    } else {
      for (const ir::Subgraph& body : node->subgraphs()) visit(*body, wanted, context, maps);
    }
  }
}

}  // namespace

OutputMaps remove_duplicate_outputs(ir::Graph& graph, const std::vector<int64_t>& partitions,
                                    passes::PassContext& context) {
  OutputMaps maps;
  visit(graph, {partitions.begin(), partitions.end()}, context, maps);
  for (const int64_t index : partitions) require(maps.contains(index), "the graph calls no partition {}", index);
  return maps;
}

OutputMaps replacement_maps(const ir::Graph& graph) {
  OutputMaps maps;
  std::unordered_map<Value, std::pair<int64_t, size_t>> places;
  const auto read = [&](const ir::Values& values) {
    for (const Value value : values) {
      if (const auto place = places.find(value); place != places.end())
        maps[place->second.first].push_back(place->second.second);
    }
  };
  for (const Node& node : graph) {
    read(node.inputs());
    if (const auto call = node.as(ops::call_partition)) {
      for (size_t output = 0; const Value result : node.results()) places[result] = {call->index, output++};
    } else {
      for (const ir::Subgraph& body : node.subgraphs()) maps.merge(replacement_maps(*body));
    }
  }
  read(graph.outputs());
  return maps;
}

}  // namespace taper::partition
