#pragma once

#include <vector>

#include "taper/support/host_tensor.h"
#include "taper/support/shared_bytes.h"

namespace taper::pt2 {

/// The tensors in a file from `torch.save`, depth first through tuples, lists, dicts and objects.
std::vector<HostTensor> read_saved_tensors(const SharedBytes& file);

}  // namespace taper::pt2
