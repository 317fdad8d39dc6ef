#pragma once

#include <span>
#include <string>

namespace taper::commands {

/// Whether two paths, neither of them empty, lead to one file.
bool same_file(const std::string& a, const std::string& b);

/// Throws a UsageError if a file that the command writes is another of those, or one that it reads.
void require_distinct(std::span<const std::string> written, std::span<const std::string> read);

}  // namespace taper::commands
