#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace taper::ops {

/// "relu" gives "aten.relu.default", and "torchvision::nms" gives "torchvision.nms.default".
std::string full_name(std::string_view name);

/// The names by which a user may mean "aten.relu_.default": with or without the overload, and the in-place mark.
std::vector<std::string> spellings_of(const std::string& op);

}  // namespace taper::ops
