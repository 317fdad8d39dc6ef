#pragma once

#include <string>

#include "taper/support/shared_bytes.h"

namespace taper::commands {

/// How the source of each method of a .pte or .bpte was called, as a JSON array. It does not load the program.
///
///     name, inputs, outputs     the method, and each port's name, type, dtype, shape and dynamic
///     updated                   the indices of the inputs that it changes
///     input_tree, output_tree   PyTorch's texts
///     leaves                    the text that formats/pte/signature.fbs describes, even for another writer's file
std::string signatures_json(const SharedBytes& program);

}  // namespace taper::commands
