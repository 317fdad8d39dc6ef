#pragma once

#include "taper/inspect/compiled.h"
#include "taper/inspect/profile.h"
#include "taper/options/options.h"

namespace taper::commands {

/// The calls in the dump that `--etdump` names, with their values if `--debug-buffer` is given.
std::vector<inspect::Trace> read_dump(const Options& options, const session::MethodInfo& method);

/// Writes calls to the files that `--etdump` and `--debug-buffer` name.
void write_dump(std::span<const inspect::Trace> traces, const session::MethodInfo& method, const Options& options);

inspect::Profile profile_of(std::span<const inspect::Trace> traces, const inspect::Compiled& compiled,
                            double peak_gflops);

}  // namespace taper::commands
