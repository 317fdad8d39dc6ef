#pragma once

#include "taper/partition/backend.h"

namespace taper::partition {

/// Lowers a whole partition, and compiles it.
DelegateBlob compile_partition(const Backend& backend, const ir::Graph& partition);

/// A node that must stay out of the back end, because its vendor's tool refused it.
struct Culprit {
  uint32_t node_id;
  std::string reason;
};

/// The nodes behind a refusal of `partition`, with the rest of their clusters. If the refusal names none, halves of the
/// partition are compiled until it does. There is at least one.
std::vector<Culprit> find_culprits(const Backend& backend, const ir::Graph& partition, const NodesRefused& refusal);

}  // namespace taper::partition
