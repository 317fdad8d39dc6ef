#pragma once

#include <functional>
#include <optional>

#include "taper/partition/backend.h"

namespace taper::partition {

/// Why a node is not delegated, or nothing if it may be.
using Refusal = std::optional<std::string>;
using Judge = std::function<Refusal(const ir::Node&)>;

/// Asks the back end by having it lower the node.
Refusal try_lowering(const Backend& backend, const ir::Node& node);

}  // namespace taper::partition
