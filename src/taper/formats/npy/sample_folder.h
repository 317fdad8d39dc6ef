#pragma once

#include <string>
#include <vector>

namespace taper::npy {

/// The paths of a folder's .npy and .npz files, in the order of their names. Throws an Error if it has none.
std::vector<std::string> samples_in(const std::string& folder);

}  // namespace taper::npy
