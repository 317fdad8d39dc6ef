#include "taper/emit/in_place.h"

#include <algorithm>
#include <unordered_map>

#include "taper/ops/core/control.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/movement.h"

namespace taper::emit {

std::unordered_set<const ir::Node*> find_in_place_updates(const ir::Graph& graph, const ir::Values& writable) {
  std::unordered_map<ir::Value, ir::Value> viewed;
  const auto owner_of = [&viewed](ir::Value value) {
    const auto found = viewed.find(value);
    return found != viewed.end() ? found->second : value;
  };
  std::unordered_map<ir::Value, const ir::Node*> last_reader;
  std::vector<const ir::Node*> updates;
  for (const ir::Node& node : graph) {
    const ir::Values inputs = node.inputs();
    for (const ir::Value input : inputs) last_reader[owner_of(input)] = &node;
    if (node.is(ops::view) || node.is(ops::read_size)) viewed.emplace(node.result(), owner_of(inputs.front()));
    if (node.is(ops::index_put) || node.is(ops::slice_scatter)) updates.push_back(&node);
  }
  for (const ir::Value output : graph.outputs()) last_reader[owner_of(output)] = &graph.exit();

  const std::unordered_set<ir::Value> writable_inputs(writable.begin(), writable.end());
  std::unordered_set<const ir::Node*> in_place;
  for (const ir::Node* node : updates) {
    const ir::Values inputs = node->inputs();
    const ir::Value owner = owner_of(inputs.front());
    const bool read_meanwhile =
        std::any_of(inputs.begin() + 1, inputs.end(), [&](ir::Value other) { return owner_of(other) == owner; });
    const bool ours = owner.producer() != nullptr || writable_inputs.contains(owner);
    if (ours && last_reader[owner] == node && !read_meanwhile) in_place.insert(node);
  }
  return in_place;
}

}  // namespace taper::emit
