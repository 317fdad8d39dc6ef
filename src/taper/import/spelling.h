#pragma once

#include <optional>
#include <string>

#include "taper/ops/library.h"

namespace taper::import {

/// What an archive's operator means.
struct Spelling {
  const ops::AtenOperator* op;
  ops::Aliasing aliasing;
  /// The argument that the result is written to, if any: "self" or "out".
  std::string_view written = {};
};

/// Also finds the forms that the library derives: `add_` and `add.out` from `add`, and `view_copy` from `view`.
std::optional<Spelling> find_spelling(const std::string& target, ops::Domain domain);

}  // namespace taper::import
