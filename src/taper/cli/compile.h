#pragma once

#include <string>

#include "taper/options/options.h"
#include "taper/support/shared_bytes.h"

namespace taper::cli {

/// The .pte for one archive, for a command that goes on to run it: the one that `--pre-gen-pte` names, or else one
/// that is compiled in memory, and not verified. Writes the report if one is asked for.
SharedBytes program_for(const std::string& path, Options options);

/// Whether two paths, neither of them empty, lead to one file.
bool same_file(const std::string& a, const std::string& b);

}  // namespace taper::cli
