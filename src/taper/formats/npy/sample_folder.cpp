#include "taper/formats/npy/sample_folder.h"

#include <algorithm>
#include <filesystem>

#include "taper/support/error.h"

namespace taper::npy {
namespace {

namespace fs = std::filesystem;

/// A hidden file is no sample, even if it ends like one, as those that macOS leaves beside each file do.
bool is_sample(const fs::path& path) {
  return !path.filename().string().starts_with('.') && (path.extension() == ".npy" || path.extension() == ".npz");
}

}  // namespace

std::vector<std::string> samples_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (is_sample(entry->path())) paths.push_back(entry->path());
  }
  require(!error, "cannot read the folder {}: {}", folder, error.message());
  require(!paths.empty(),
          "the folder {} has no .npy or .npz file; save each sample there with numpy.save, or with numpy.savez if "
          "the model has several inputs",
          folder);
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace taper::npy
