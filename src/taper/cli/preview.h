#pragma once

#include <string>

#include "taper/support/host_tensor.h"

namespace taper::cli {

/// A tensor on one line: its type and first elements, and for a longer one its range and its count of NaNs.
std::string preview(const HostTensor& tensor);

}  // namespace taper::cli
