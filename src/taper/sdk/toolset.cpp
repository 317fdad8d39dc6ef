#include "taper/sdk/toolset.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>

#include "taper/support/environment.h"
#include "taper/support/error.h"
#include "taper/support/output_file.h"
#include "taper/support/process.h"
#include "taper/support/text.h"

namespace taper::sdk {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds default_time_limit{600};
constexpr std::chrono::seconds install_time_limit{3600};

std::string marker_of(const Toolset& toolset) { return folder_of(toolset) + "/complete"; }

std::string installed_folder(const Toolset& toolset) {
  require(is_installed(toolset), "{} is not installed; run `taper setup {}`", toolset.title, toolset.targets.at(0));
  return folder_of(toolset);
}

/// The system's own comes first: an environment that was made from another one breaks when that is removed.
std::string base_python() {
  if (const std::string chosen = environment_variable("TAPER_SETUP_PYTHON"); !chosen.empty()) return chosen;
  for (const std::string& python : {std::string("/usr/bin/python3"), find_on_path("python3")}) {
    if (fs::exists(python) && run_process({{python, "-c", "import ensurepip, venv"}}).succeeded()) return python;
  }
  refuse("vendors ship their tools as Python packages, so this needs Python 3 with venv: apt-get install python3-venv");
}

}  // namespace

const Toolset& toolset(std::string_view name) {
  const auto found =
      std::find_if(toolsets().begin(), toolsets().end(), [&](const Toolset& row) { return row.name == name; });
  require(found != toolsets().end(), "there is no toolset '{}'", name);
  return *found;
}

std::string home() {
  if (const std::string chosen = environment_variable("TAPER_HOME"); !chosen.empty()) return fs::absolute(chosen);
  if (const std::string data = environment_variable("XDG_DATA_HOME"); !data.empty()) return data + "/taper";
  require(!environment_variable("HOME").empty(), "there is no folder for vendors' tools: set HOME or TAPER_HOME");
  return environment_variable("HOME") + "/.local/share/taper";
}

std::string folder_of(const Toolset& toolset) {
  std::string folder = fmt::format("{}/{}", home(), toolset.name);
  for (const std::string_view package : toolset.packages)
    folder += fmt::format("-{}", package.substr(package.rfind('=') + 1));
  return folder;
}

bool is_installed(const Toolset& toolset) {
  std::error_code ignored;
  return fs::exists(marker_of(toolset), ignored);
}

bool is_available(const Toolset& toolset) {
  const auto on_path = [](std::string_view program) { return !find_on_path(std::string(program)).empty(); };
  return (!toolset.programs.empty() && std::all_of(toolset.programs.begin(), toolset.programs.end(), on_path)) ||
         is_installed(toolset);
}

std::string find_program(const Toolset& toolset, std::string_view program) {
  const std::string found = find_on_path(std::string(program));
  return found.empty() ? fmt::format("{}/bin/{}", installed_folder(toolset), program) : found;
}

std::string python_of(const Toolset& toolset) { return installed_folder(toolset) + "/bin/python"; }

std::string packages_folder(const Toolset& toolset) {
  const std::string folder = installed_folder(toolset);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder + "/lib", ignored)) {
    if (fs::exists(entry.path() / "site-packages")) return entry.path() / "site-packages";
  }
  refuse("{} is damaged; remove it and run `taper setup {}`", folder, toolset.targets.at(0));
}

std::chrono::seconds time_limit() {
  const std::string text = environment_variable("TAPER_TOOL_TIMEOUT");
  if (text.empty()) return default_time_limit;
  require(text.size() < 9 && text.find_first_not_of("0123456789") == std::string::npos && std::stoi(text) > 0,
          "TAPER_TOOL_TIMEOUT: expected a number of seconds, found '{}'", text);
  return std::chrono::seconds(std::stoi(text));
}

void install(const Toolset& toolset) {
  const std::string folder = folder_of(toolset);
  make_folder(home());
  const Descriptor lock(::open((folder + ".lock").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  require(lock && ::flock(lock.get(), LOCK_EX) == 0, "cannot write to {}; set TAPER_HOME to another folder", home());
  if (is_installed(toolset)) return;

  run_process_checked("making a Python environment", {{base_python(), "-m", "venv", "--clear", folder}});
  // Only wheels, since building a source package would run its code, and some of those download more.
  std::vector<std::string> pip = {
      folder + "/bin/python", "-m", "pip", "install", "--only-binary=:all:", "--disable-pip-version-check", "--quiet"};
  if (!toolset.with_dependencies) pip.emplace_back("--no-deps");
  pip.insert(pip.end(), toolset.packages.begin(), toolset.packages.end());
  run_process_checked(fmt::format("`pip install {}`", join(toolset.packages, " ")), {pip, install_time_limit});
  write_file(marker_of(toolset), join(toolset.packages, "\n") + "\n");
}

}  // namespace taper::sdk
