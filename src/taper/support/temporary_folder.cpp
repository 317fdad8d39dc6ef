#include "taper/support/temporary_folder.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "taper/support/environment.h"
#include "taper/support/error.h"

namespace taper {

TemporaryFolder::TemporaryFolder() {
  const std::string parent = std::filesystem::absolute(environment_variable("TMPDIR", "/tmp"));
  path_ = parent + "/taper-XXXXXX";
  require(::mkdtemp(path_.data()) != nullptr, "cannot make a temporary folder in {}: {}; set TMPDIR to another", parent,
          std::strerror(errno));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace taper
