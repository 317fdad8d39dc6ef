#pragma once

#include "taper/ir/node.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/support/host_tensor.h"

namespace taper::reference {

/// Runs a node's plain kernel. `inputs` match `node.inputs()`.
std::vector<HostTensor> call_kernel(const ir::Node& node, std::span<const HostTensor> inputs,
                                    const ir::SizeBindings& sizes);

}  // namespace taper::reference
