#pragma once

// What `--emit-c` does to a compile.

#include "taper/compiler/compiler.h"

namespace taper::compiler {

/// With `emit_c`, the target `cpu` means the firmware's own CPU, and debug data stays out of the program.
Options adapted_to_firmware(Options options);

/// Writes the C files for a finished program, and puts the arena's exact size into the report.
void emit_c(Bytes program, std::span<const MethodSource> sources, const Options& options, Report& report);

}  // namespace taper::compiler
