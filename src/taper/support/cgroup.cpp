#include "taper/support/cgroup.h"

#include <fstream>

namespace taper {

std::vector<std::string> cgroup_folders(std::string_view controller, const std::string& membership,
                                        const std::string& mount) {
  const std::string wanted = "," + std::string(controller) + ",";
  std::vector<std::string> folders;
  std::ifstream groups(membership);
  // Each line is "number:controllers:/path". Version 2 lists no controllers and has no folder for them.
  for (std::string number, controllers, path;
       std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(wanted) == std::string::npos) continue;
    const std::string root = mount + "/" + controllers;
    for (path += '/'; path.find('/') != std::string::npos;) {
      path.erase(path.rfind('/'));
      folders.push_back(root + path);
    }
  }
  return folders;
}

}  // namespace taper
