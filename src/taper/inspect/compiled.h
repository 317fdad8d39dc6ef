#pragma once

#include <string>

#include "taper/inspect/debug_data.h"
#include "taper/session/session.h"

namespace taper::inspect {

/// One method of a .pte or .bpte file, read without loading its back ends.
struct Compiled {
  /// A piece of the planned memory, and the first and last instructions that need it.
  struct Allocation {
    uint64_t offset = 0;
    uint64_t bytes = 0;
    uint32_t first = 0;
    uint32_t last = 0;
    std::string type;
  };

  session::MethodInfo method;
  /// How many of the plan's leading outputs are updated inputs.
  size_t updated_inputs = 0;
  /// Empty if the file has no debug data.
  MethodDebug debug;
  std::vector<Allocation> allocations;

  bool has_debug_data() const { return !debug.name.empty(); }
};

/// An empty `method` means "forward", or else the only one. `debug_file`, unless it is empty, holds the debug data.
Compiled read_compiled(const SharedBytes& file, std::string_view method, const std::string& debug_file = {});

}  // namespace taper::inspect
