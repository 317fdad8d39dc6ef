#pragma once

#include <string>
#include <vector>

namespace taper::ops {

/// The names by which a user may mean "aten.relu_.default": with or without the overload, and the in-place mark.
std::vector<std::string> spellings_of(const std::string& op);

}  // namespace taper::ops
