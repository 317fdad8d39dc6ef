#pragma once

#include <string>

#include "taper/backends/neutron/format/tflite.h"

namespace taper::backends::neutron {

/// What NXP's compiler and ExecuTorch's compile specs call the chip.
constexpr std::string_view chip = "imxrt700";

/// The absolute path of the program that the user has named, or else of the one on the PATH. If there is none, the
/// Error says how to get it.
std::string find_compiler(const std::string& named);

/// Runs NXP's compiler on `file`, which holds `model`. Checks the result, and packs it as a payload.
std::vector<std::byte> compile_payload(const std::string& compiler, const tflite::Model& model, Bytes file);

}  // namespace taper::backends::neutron
