#pragma once

#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace taper::sdk {

/// Packages of one maker, at pinned versions, in a Python environment of their own.
struct Toolset {
  /// Also the start of its folder's name.
  std::string_view name;
  /// For people: "Arm's TOSA reference model".
  std::string_view title;
  std::string_view licence;
  /// The targets that use it, as `taper setup` takes them.
  std::vector<std::string_view> targets;
  /// Requirements for pip: "tosa-tools==2026.5.0".
  std::vector<std::string_view> packages;
  /// False leaves out what those packages depend on, where Taper uses only their native files.
  bool with_dependencies = true;
  /// The programs that Taper starts. If all are on the PATH, the toolset need not be installed.
  std::vector<std::string_view> programs;
  /// How to get it, if pip cannot.
  std::string_view by_hand = {};
};

/// Every toolset. A back end adds its rows in toolsets.cpp.
std::span<const Toolset> toolsets();
const Toolset& toolset(std::string_view name);

/// The per-user folder for vendor tools and what they cache: `$TAPER_HOME`, or `taper` in the user's data folder.
std::string home();

/// Where the toolset is or would be. The name depends on the pins, so other versions are never mistaken for these.
std::string folder_of(const Toolset& toolset);
bool is_installed(const Toolset& toolset);
/// Installed, or found on the PATH.
bool is_available(const Toolset& toolset);

// Each of these throws an Error that says to run `taper setup` if what it looks for is missing.

/// The program on the PATH, or else the installed one.
std::string find_program(const Toolset& toolset, std::string_view program);
/// The installed environment's interpreter, for a maker whose tool is a Python API.
std::string python_of(const Toolset& toolset);
/// The installed environment's site-packages, where a wheel's libraries are.
std::string packages_folder(const Toolset& toolset);

/// How long a vendor's program may run: `$TAPER_TOOL_TIMEOUT` seconds, or ten minutes.
std::chrono::seconds time_limit();

/// Installs the toolset with pip, from the index that pip is configured for. An interrupted install counts as none.
void install(const Toolset& toolset);

}  // namespace taper::sdk
