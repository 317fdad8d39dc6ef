#pragma once

#include <cstdint>

#include "taper/formats/pte/writer/program_draft.h"
#include "taper/support/sink.h"

namespace taper::pte {

/// Writes a .pte file to an empty sink, and returns how many of its bytes are weights and delegate blobs.
///
/// Those go straight from where they lie to the sink. Bytes at one address are stored once, however often and in
/// whichever roles the program uses them. The same program always gives the same file.
uint64_t write_program(const draft::Program& program, Sink& sink);

}  // namespace taper::pte
