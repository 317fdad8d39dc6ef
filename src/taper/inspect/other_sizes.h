#pragma once

#include "taper/ir/method.h"

namespace taper::inspect {

/// The samples, cut down to the smallest sizes that the method allows and repeated up to somewhat larger ones.
/// Empty if no size is dynamic.
std::vector<std::vector<HostTensor>> at_other_sizes(const ir::Method& method, const std::vector<HostTensor>& samples);

}  // namespace taper::inspect
