#include "taper/device/libraries.h"

#include <algorithm>
#include <filesystem>

#include "taper/backends/qnn/format/blob.h"
#include "taper/backends/qnn/provider/provider.h"
#include "taper/support/error.h"
#include "taper/support/mapped_file.h"
#include "taper/support/text.h"

namespace taper::device {
namespace {

namespace fs = std::filesystem;

/// The shared libraries in and below a folder, but for Python's extension modules.
std::vector<std::string> libraries_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    const bool is_library = name.ends_with(".so") || name.find(".so.") != std::string::npos;
    if (is_library && name.starts_with("lib") && entry->is_regular_file(error)) paths.push_back(entry->path());
  }
  require(!error, "--device-libraries: cannot read the folder {}: {}", folder, error.message());
  require(!paths.empty(), "--device-libraries: there is no shared library in or below {}", folder);
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<std::string> paths_for(const session::MethodInfo& method, const Platform& platform,
                                   const Options& options) {
  if (!options.device_libraries.empty()) return libraries_in(options.device_libraries);
  if (std::ranges::count(method.instructions, backends::qnn::backend_id, &session::InstructionInfo::name) == 0)
    return {};
  require(platform.is_like_this_machine(),
          "the program needs ONNX Runtime and Qualcomm's libraries for {}; put them in a folder, as docs/qualcomm.md "
          "describes, and give --device-libraries DIR",
          platform);
  return backends::qnn::library_files();
}

}  // namespace

std::vector<Parcel> libraries_for(const session::MethodInfo& method, const Platform& platform, const Options& options) {
  std::vector<Parcel> parcels;
  for (const std::string& path : paths_for(method, platform, options)) {
    const std::string there = libraries_folder / fs::path(path).filename();
    require(std::ranges::count(parcels, there, &Parcel::path) == 0, "--device-libraries: two files would be {}", there);
    parcels.push_back({there, MappedFile::open(path)});
  }
  return parcels;
}

}  // namespace taper::device
