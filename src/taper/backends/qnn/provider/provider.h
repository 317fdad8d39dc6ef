#pragma once

// Qualcomm's provider for ONNX Runtime, which is the only way that Taper reaches the QNN libraries.

#include <string>
#include <vector>

#include "taper/backends/qnn/format/chips.h"
#include "taper/onnx/host/session.h"

namespace taper::backends::qnn {

/// Whether this build's libraries simulate the NPU, and so run on any machine of its kind.
#ifdef __x86_64__
inline constexpr bool is_simulated = true;
#else
inline constexpr bool is_simulated = false;
#endif

/// The NPU of that chip, with no fallback to the CPU. Loads the libraries, or throws an Error that says how to get
/// them.
onnx::Placement placement_on(const Chip& chip);

/// The paths of the libraries that loading a program takes on this machine, with ONNX Runtime's.
std::vector<std::string> library_files();

}  // namespace taper::backends::qnn
