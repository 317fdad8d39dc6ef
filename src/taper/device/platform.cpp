#include "taper/device/platform.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/utsname.h>

#include <filesystem>

#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::device {
namespace {

namespace fs = std::filesystem;

/// A runner that a CMake preset builds for another kind of machine, in a folder of the main build's.
struct CrossBuild {
  std::string_view architecture;
  bool is_android;
  std::string_view folder;
  std::string_view command;
};

constexpr CrossBuild cross_builds[] = {
    {"aarch64", false, "aarch64", "tools/build aarch64"},
    {"aarch64", true, "android", "cmake --preset android && cmake --build --preset android"},
};

/// The program or the shared library that this code is in.
fs::path own_file() {
  Dl_info symbol{};
  link_map* object = nullptr;
  ::dladdr1(cross_builds, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_library = object != nullptr && *object->l_name != '\0';
  std::error_code ignored;
  return is_library ? fs::path(object->l_name) : fs::read_symlink("/proc/self/exe", ignored);
}

}  // namespace

bool Platform::is_like_this_machine() const {
  utsname here{};
  return ::uname(&here) == 0 && system == here.sysname && architecture == here.machine && !is_android;
}

std::string to_string(const Platform& platform) {
  return fmt::format("{} {}", platform.architecture, platform.is_android ? "Android" : platform.system);
}

std::string find_runner(const Platform& platform, const Options& options) {
  if (!options.runner.empty()) return options.runner;
  std::error_code ignored;
  const fs::path programs = own_file().parent_path();
  const auto existing = [&](const fs::path& path, std::string_view command) {
    require(fs::exists(path, ignored), "the runner for {} is not at {}; build it with `{}`, or give --runner FILE",
            platform, path.string(), command);
    return path.string();
  };
  if (platform.is_like_this_machine()) return existing(programs / "taper-runner", "tools/build program");
  for (const CrossBuild& build : cross_builds) {
    if (platform.system == "Linux" && platform.architecture == build.architecture &&
        platform.is_android == build.is_android)
      return existing(programs.parent_path() / build.folder / "bin/taper-runner", build.command);
  }
  refuse("Taper has no runner for {}; build taper-runner with a compiler for it, and give --runner FILE", platform);
}

}  // namespace taper::device
