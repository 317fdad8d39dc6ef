#include "taper/support/memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "taper/support/cgroup.h"

namespace taper {
namespace {

size_t measure_usable_memory() {
  size_t bytes = static_cast<size_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  for (const std::string& group : cgroup_folders("memory", "/proc/self/cgroup", "/sys/fs/cgroup")) {
    // Version 2 has the first, and writes "max" for no limit. Version 1 has the second.
    for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (size_t limit = 0; std::ifstream(group + name) >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace

size_t usable_memory() {
  static const size_t bytes = measure_usable_memory();
  return bytes;
}

}  // namespace taper
