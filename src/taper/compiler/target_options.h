#pragma once

#include "taper/options/options.h"

namespace taper::compiler {

/// A UsageError if an option is given that only other targets take.
void require_options_of_target(const Options& options);

}  // namespace taper::compiler
