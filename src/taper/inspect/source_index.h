#pragma once

#include <unordered_map>
#include <unordered_set>

#include "taper/inspect/debug_data.h"
#include "taper/ir/method.h"

namespace taper::inspect {

/// Finds the values of an imported graph by their provenance. Values inside branches and loops are left out.
class SourceIndex {
 public:
  explicit SourceIndex(const ir::Graph& graph);

  /// Null if there is none.
  ir::Value find(OutputOf output) const;
  /// Whether it depends only on weights and constants.
  bool is_fixed(ir::Value value) const { return value.constant() != nullptr || fixed_.contains(value); }

 private:
  void add(ir::Value value);

  std::map<std::pair<uint32_t, uint32_t>, ir::Value> values_;
  std::unordered_set<ir::Value> fixed_;
};

/// Whether the node, or one inside it, draws random numbers.
bool is_random(const ir::Node& node);

}  // namespace taper::inspect
