#pragma once

#include <string>
#include <vector>

#include "taper/options/options.h"

namespace taper::commands {

/// Throws a UsageError if an option that names a file to write names the file of another option, or one of `inputs`.
void require_distinct_files(const Options& options, std::vector<std::string> inputs);

}  // namespace taper::commands
