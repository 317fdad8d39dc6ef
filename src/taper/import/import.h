#pragma once

#include <span>

#include "taper/formats/pt2/archive.h"
#include "taper/ir/method.h"

namespace taper::import {

struct ImportOptions {
  /// The bound of each dynamic size that the archive leaves unbounded, or 0 for none.
  int64_t max_dynamic_size = 0;
};

struct Imported {
  ir::Method method;
  std::vector<std::string> warnings;
};

/// Turns each archive into a functional graph of core operators, with its weights still in the archive's mapping.
/// A buffer that any of them writes is state in all of them. An Error names the archive.
std::vector<Imported> import_archives(std::span<const pt2::Archive> archives, const ImportOptions& options);

}  // namespace taper::import
