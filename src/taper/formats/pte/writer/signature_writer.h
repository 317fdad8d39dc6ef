#pragma once

#include <optional>

#include "taper/formats/pte/writer/program_draft.h"

namespace taper::pte {

/// The FlatBuffer of the program's signatures; nothing if no plan has one.
std::optional<SharedBytes> encode_signatures(const draft::Program& program);

}  // namespace taper::pte
