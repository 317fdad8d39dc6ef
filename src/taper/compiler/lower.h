#pragma once

#include "taper/compiler/pass_runner.h"
#include "taper/compiler/report.h"
#include "taper/compiler/skip_list.h"
#include "taper/compiler/targets.h"
#include "taper/emit/emit.h"

namespace taper::compiler {

/// Hands a method to the target's back ends, one after another, and adds what happened to the report.
emit::LoweredMethod lower(const ir::Method& method, const Target& target, const SkipList& skipped,
                          const Options& options, PassRunner& runner, Report& report);

}  // namespace taper::compiler
