#pragma once

#include <optional>
#include <span>
#include <string>

#include "taper/commands/invocation.h"
#include "taper/compiler/compiler.h"

namespace taper::commands {

constexpr Usage compile_usage = {"compile",
                                 "MODEL.pt2 | NAME=MODEL.pt2...",
                                 {Group::writing, Group::compiling, Group::computing, Group::debugging,
                                  Group::accelerating, Group::tracing, Group::probing}};

struct Compilation {
  SharedBytes program;
  /// There is none for the program that `--pre-gen-pte` names.
  std::optional<compiler::Report> report;
};

/// Writes the program to `options.output`, or keeps it in memory if that is empty, and writes the report if one is
/// asked for.
Compilation compile(std::span<const compiler::MethodSource> sources, const Options& options);

/// The .pte for one archive, for a command that goes on to run it. It is kept in memory, and not verified.
SharedBytes program_for(const std::string& path, Options options);

}  // namespace taper::commands
