#pragma once

#include <string>

#include "taper/options/options.h"
#include "taper/support/shared_bytes.h"

namespace taper::cli {

/// The .pte for one archive, for a command that goes on to run it. Writes the report if one is asked for.
SharedBytes compile_in_memory(const std::string& path, const Options& options);

}  // namespace taper::cli
