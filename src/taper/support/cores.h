#pragma once

#include <optional>
#include <string>

namespace taper {

/// The most that a user may ask for.
constexpr int max_threads = 1024;

/// The cores that this process may use: those of its affinity mask, but no more than its cgroup's quota pays for.
int usable_cores();

/// The tightest CPU quota on a process's cgroups and their parents, in cores, rounded up. Reads cgroup v1 and v2.
/// `membership` is the path of a /proc/PID/cgroup file, and `mount` the folder where the cgroups are mounted.
std::optional<int> cgroup_core_limit(const std::string& membership, const std::string& mount);

}  // namespace taper
