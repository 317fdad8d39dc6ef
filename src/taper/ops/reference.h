#pragma once

#include <string>

namespace taper::ops {

/// The Markdown of docs/operators.md.
std::string reference_page();

/// Each ATen operator with its parameters, each core operator with its kernel, and the names of all kernels.
std::string reference_json();

}  // namespace taper::ops
