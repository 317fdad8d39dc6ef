#pragma once

#include "taper/formats/pte/files.h"

namespace taper::session {

/// Opens a .pte file for a reader on a host, which copies names and lists out of it and loads each delegate's blob.
/// Throws an Error if the file is damaged, or if that work would be out of all proportion to its size.
pte::ProgramFile open_program(Bytes bytes);

}  // namespace taper::session
