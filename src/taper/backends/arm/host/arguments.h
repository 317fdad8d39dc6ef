#pragma once

// A delegate's tensors go to Arm's programs, and come back, as .npy files.

#include <string>
#include <vector>

#include "taper/base/evalue.h"
#include "taper/support/host_tensor.h"
#include "taper/support/temporary_folder.h"

namespace taper::backends::arm {

using Tensors = std::vector<HostTensor>;

/// Views of the first `inputs` arguments. Throws an Error unless all are tensors, and `outputs` more follow.
Tensors inputs_of(EValue::List args, size_t inputs, size_t outputs);
/// Copies the results to the last arguments.
void set_outputs(EValue::List args, const Tensors& results);

/// "input_0.npy", for the kind "input".
std::vector<std::string> file_names(std::string_view kind, size_t count);
void write_inputs(const TemporaryFolder& folder, const Tensors& inputs);
Tensors read_outputs(const TemporaryFolder& folder, size_t count);

}  // namespace taper::backends::arm
