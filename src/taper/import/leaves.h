#pragma once

#include <string>

#include "taper/import/exported.h"

namespace taper::import {

/// The JSON that `Signature::leaves` in formats/pte/signature.fbs describes.
std::string describe_leaves(const ExportedProgram& program);

}  // namespace taper::import
