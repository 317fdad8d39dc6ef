#include "taper/support/cores.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <fstream>

#include "taper/support/cgroup.h"

namespace taper {
namespace {

int affinity_cores() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(1L, ::sysconf(_SC_NPROCESSORS_ONLN)));
}

/// INT_MAX if the group sets no quota, which v2 spells "max" and v1 "-1".
int quota_of(const std::string& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group + "/cpu.max") >> quota >> period)) {
    std::ifstream(group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return INT_MAX;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT_MAX));
}

}  // namespace

std::optional<int> cgroup_core_limit(const std::string& membership, const std::string& mount) {
  int limit = INT_MAX;
  for (const std::string& group : cgroup_folders("cpu", membership, mount)) limit = std::min(limit, quota_of(group));
  return limit == INT_MAX ? std::nullopt : std::optional(limit);
}

int usable_cores() {
  return std::min(affinity_cores(), cgroup_core_limit("/proc/self/cgroup", "/sys/fs/cgroup").value_or(INT_MAX));
}

}  // namespace taper
