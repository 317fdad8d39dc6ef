#pragma once

#include <string>

#include "taper/support/host_tensor.h"

namespace taper {

/// A 128-bit hash of the tensor's bytes, in hex. Runtimes share packed weights by key, even between programs.
std::string content_key(const HostTensor& tensor);
std::string content_key(Bytes bytes);

}  // namespace taper
