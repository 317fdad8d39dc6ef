#pragma once

#include "taper/options/settings.h"

namespace taper::options {

/// A file for ExecuTorch's QnnConfig, in Taper's terms.
struct QnnConfig {
  Settings settings;
  /// One for each key that has no meaning here.
  std::vector<std::string> notes;
};

/// A key that QnnConfig does not have, or that asks for what Taper cannot do, is a UsageError with `path` and the line.
QnnConfig parse_qnn_config(std::string_view contents, const std::string& path);

}  // namespace taper::options
