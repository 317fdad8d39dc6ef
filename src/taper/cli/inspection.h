#pragma once

// What `compare` and `profile` share, and the ETDump files that `run` writes for them.

#include <optional>

#include "taper/cli/command.h"
#include "taper/inspect/compiled.h"
#include "taper/inspect/profile.h"

namespace taper::cli {

/// The calls in the dump that `--etdump` names, with their values if `--debug-buffer` is given.
std::vector<inspect::Trace> read_dump(const Options& options, const session::MethodInfo& method);

/// Writes calls to the files that `--etdump` and `--debug-buffer` name.
void write_dump(std::span<const inspect::Trace> traces, const session::MethodInfo& method, const Options& options);

inspect::Profile profile_of(std::span<const inspect::Trace> traces, const inspect::Compiled& compiled,
                            double peak_gflops);

/// Throws a UsageError if a file that the command writes is another of those, or one that it reads.
void require_distinct(std::span<const std::string> written, std::span<const std::string> read);

}  // namespace taper::cli
