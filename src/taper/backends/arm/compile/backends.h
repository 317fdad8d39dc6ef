#pragma once

// The compile halves of Arm's three targets. Each throws a UsageError for an option that it cannot honour.

#include "taper/options/options.h"
#include "taper/partition/backend.h"

namespace taper::backends::arm {

std::shared_ptr<const partition::Backend> tosa_backend(const Options& options);
/// For the NPU that `options.target` names.
std::shared_ptr<const partition::Backend> ethos_u_backend(const Options& options);
std::shared_ptr<const partition::Backend> vgf_backend();

}  // namespace taper::backends::arm
