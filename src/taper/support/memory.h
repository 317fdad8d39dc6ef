#pragma once

#include <cstddef>

namespace taper {

/// The memory that this process may use: the machine's, but no more than its cgroup allows. The system kills a process
/// that takes more, so whatever asks for more is refused instead.
size_t usable_memory();

}  // namespace taper
