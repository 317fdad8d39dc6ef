#pragma once

#include <string>

#include "taper/base/bytes.h"

namespace taper::session {

/// What a .pte, .ptd or .bpte file holds, as lines of text. `detailed` adds every instruction and every named weight.
/// It needs neither the program's kernels nor its back ends. Throws Error if the file is damaged.
std::string describe(Bytes file, bool detailed = false);

}  // namespace taper::session
