#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace taper {

/// The folders of a process's cgroups for one controller, and of their parents. Reads cgroup v1 and v2.
/// `membership` is the path of a /proc/PID/cgroup file, and `mount` the folder where the cgroups are mounted.
std::vector<std::string> cgroup_folders(std::string_view controller, const std::string& membership,
                                        const std::string& mount);

}  // namespace taper
