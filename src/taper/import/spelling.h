#pragma once

#include <optional>
#include <string>

#include "taper/ops/library.h"

namespace taper::import {

/// What an archive's operator means.
struct Spelling {
  const ops::AtenOperator* op;
  ops::Aliasing aliasing;
  /// The result is written to the first argument.
  bool in_place = false;
};

/// Also finds the forms that the library derives: `add_` from `add`, and `view_copy` from `view`.
std::optional<Spelling> find_spelling(const std::string& target, ops::Domain domain);

}  // namespace taper::import
