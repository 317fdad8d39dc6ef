#include "taper/commands/distinct_files.h"

#include <filesystem>

#include "taper/options/settings.h"

namespace taper::commands {

namespace fs = std::filesystem;

bool same_file(const std::string& a, const std::string& b) {
  const auto resolved = [](const std::string& path) {
    std::error_code error;
    const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
    return error ? fs::path(path) : real;
  };
  return !a.empty() && !b.empty() && resolved(a) == resolved(b);
}

void require_distinct(std::span<const std::string> written, std::span<const std::string> read) {
  for (size_t i = 0; i < written.size(); ++i) {
    for (const std::string& other : written.first(i)) {
      if (same_file(written[i], other)) options::misuse("two of the files to write are both {}", other);
    }
    for (const std::string& other : read) {
      if (same_file(written[i], other))
        options::misuse("writing {} would destroy a file that the command reads", other);
    }
  }
}

}  // namespace taper::commands
