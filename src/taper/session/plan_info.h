#pragma once

#include <vector>

#include "taper/formats/pte/files.h"
#include "taper/session/session.h"

namespace taper::session {

/// What a file says about a method, read without loading it.
struct PlanInfo {
  /// Its inputs include the fixed ones.
  MethodInfo method;
  /// For each of the plan's leading outputs that is an updated input, which input that is.
  std::vector<size_t> updated_inputs;
};

/// Throws Error if the plan refers to something that does not exist.
PlanInfo read_plan_info(const pte::ProgramFile& file, const pte::wire::Plan& plan);

}  // namespace taper::session
