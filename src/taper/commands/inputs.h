#pragma once

#include <span>
#include <string>
#include <vector>

#include "taper/formats/pt2/archive.h"
#include "taper/session/session.h"

namespace taper::commands {

/// Converts float64 data for any floating-point input, and float32 for a bfloat16 one, with a note. Any other
/// difference throws an Error, but for a wrong count, which is the session's to refuse.
void fit_inputs(std::vector<HostTensor>& inputs, const session::MethodInfo& method);

/// A method's inputs from .npy files, in order, or from one .npz file, converted in the same way.
std::vector<HostTensor> read_inputs(std::span<const std::string> paths, const session::MethodInfo& method);

/// The inputs of one call for each .npy or .npz file in a folder.
std::vector<std::vector<HostTensor>> read_samples(const std::string& folder, const session::MethodInfo& method);

/// The samples of the archive at `path`. Throws an Error unless there is one for each input.
std::vector<HostTensor> sample_inputs(const pt2::SampleInputs& samples, const std::string& path,
                                      const session::MethodInfo& method);

/// Inputs of the right types, for timing: floats scattered between -1 and 1, and ones for the other dtypes.
std::vector<HostTensor> made_up_inputs(const session::MethodInfo& method);

}  // namespace taper::commands
