#pragma once

#include "taper/formats/pte/writer/program_draft.h"
#include "taper/ir/method.h"

namespace taper::emit {

/// The names, ranges, relations and guards that the runtime checks the method's inputs against.
pte::draft::Signature signature_of(const ir::Method& method);

}  // namespace taper::emit
