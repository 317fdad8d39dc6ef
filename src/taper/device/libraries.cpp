#include "taper/device/libraries.h"

#include <algorithm>
#include <filesystem>

#include "taper/support/error.h"
#include "taper/support/mapped_file.h"

namespace taper::device {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->is_regular_file(error)) paths.push_back(entry->path());
  }
  require(!error, "--device-libraries: cannot read the folder {}: {}", folder, error.message());
  require(!paths.empty(), "--device-libraries: the folder {} holds no file", folder);
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace

std::vector<Parcel> libraries_for(const session::MethodInfo& /*method*/, const Platform& /*platform*/,
                                  const Options& options) {
  std::vector<Parcel> parcels;
  if (options.device_libraries.empty()) return parcels;
  for (const std::string& path : files_in(options.device_libraries))
    parcels.push_back({(libraries_folder / fs::path(path).filename()).string(), MappedFile::open(path)});
  return parcels;
}

}  // namespace taper::device
