#pragma once

#include "taper/import/numbers.h"
#include "taper/ir/method.h"

namespace taper::import {

/// Adds to the method each condition on its input sizes that the ranges of its symbols do not already make true.
/// Returns the conditions that cannot be checked.
std::vector<std::string> import_guards(const ExportedProgram& program, const Numbers& numbers, ir::Method& method);

}  // namespace taper::import
