#pragma once

#include <string>

#include "taper/options/options.h"

namespace taper::device {

/// What kind of machine a device is.
struct Platform {
  /// As `uname -s` and `uname -m` give them.
  std::string system, architecture;
  bool is_android = false;

  /// Whether this machine's own programs are of its kind.
  bool is_like_this_machine() const;
};

/// "aarch64 Android"
std::string to_string(const Platform& platform);

/// The path of the runner for that platform: `options.runner`, or the one that was built beside this program.
/// Throws an Error that says how to build it if there is none.
std::string find_runner(const Platform& platform, const Options& options);

}  // namespace taper::device
