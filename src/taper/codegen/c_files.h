#pragma once

#include "taper/codegen/footprint.h"

namespace taper::codegen {

/// Writes the program's header, its array and its registry into `folder`, and gives their paths. They are named after
/// the file `namesake`.
std::vector<std::string> write_c_files(Bytes program, const Footprint& footprint, const std::string& namesake,
                                       const std::string& folder);

}  // namespace taper::codegen
