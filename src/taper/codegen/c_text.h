#pragma once

// How a user's text gets into C without becoming code.

#include <string>
#include <string_view>

namespace taper::codegen {

/// Letters and digits stay, and any other byte becomes an underscore.
std::string with_underscores(std::string_view text);

/// The start of a model's file names and symbols, made from the name of a file.
std::string prefix_for(const std::string& path);

/// For the inside of a comment. A byte that could end one, or is not plain ASCII, becomes a percent sign and hex.
std::string commented(std::string_view text);

}  // namespace taper::codegen
