#pragma once

#include <string>
#include <string_view>

namespace taper::import {

/// "features.2.conv", from a node's `nn_module_stack`.
std::string innermost_module(std::string_view module_stack);

/// "model.py:42", from a node's `stack_trace`: the last frame outside PyTorch itself, if there is one.
std::string innermost_user_line(std::string_view stack_trace);

}  // namespace taper::import
