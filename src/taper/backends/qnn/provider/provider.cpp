#include "taper/backends/qnn/provider/provider.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "taper/sdk/toolset.h"
#include "taper/support/descriptor.h"
#include "taper/support/error.h"

namespace taper::backends::qnn {
namespace {

namespace fs = std::filesystem;

constexpr const char* provider_name = "QNNExecutionProvider";
constexpr const char* provider_file = "libonnxruntime_providers_qnn.so";
constexpr const char* npu_file = "libQnnHtp.so";
/// What the libraries of the other processors and of the tools are called, which a program never loads.
constexpr std::string_view other_files[] = {"libGenie", "libQnnGpu", "libQnnIr", "libQnnSaver", "libQnnHtpNetRun"};

fs::path folder() {
  const std::string given = onnx::given_library(provider_file);
  return given.empty() ? fs::path(sdk::packages_folder(sdk::toolset("qnn"))) / "onnxruntime_qnn"
                       : fs::path(given).parent_path();
}

bool is_needed(const fs::path& file) {
  const std::string name = file.filename();
  // The simulator holds the compiler too.
  if (is_simulated && name == "libHtpPrepare.so") return false;
  return name.find(".so") != std::string::npos &&
         std::ranges::none_of(other_files, [&](std::string_view other) { return name.starts_with(other); });
}

/// For good, since the provider would load it again for each partition.
void load_npu_library(const std::string& file) {
  if (::dlopen(file.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr) return;
  // The simulator announces itself on standard output as it loads, where Taper's results go.
  const auto redirect = [](const Descriptor* to) {
    std::fflush(stdout);
    ::dup2(to->get(), STDOUT_FILENO);
  };
  const Descriptor usual(::dup(STDOUT_FILENO)), nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  const std::unique_ptr<const Descriptor, decltype(redirect)> restorer(&usual, redirect);
  if (usual) redirect(&nowhere);
  onnx::load_shared_library(file);
}

}  // namespace

onnx::Placement placement_on(const Chip& chip) {
  const fs::path libraries = folder();
  load_npu_library(libraries / npu_file);
  const auto devices = onnx::Library::get().devices_of(provider_name, libraries / provider_file);
  require(!devices.empty(), "Qualcomm's provider finds no NPU on this machine");
  return {.device = devices.front(),
          .provider_options = {{"backend_path", libraries / npu_file},
                               {"soc_model", std::to_string(chip.id)},
                               {"vtcm_mb", std::to_string(chip.vtcm_megabytes)},
                               {"offload_graph_io_quantization", "0"}},
          .rewrites = false};
}

std::vector<std::string> library_files() {
  std::vector<std::string> files = {onnx::find_library()};
  std::error_code ignored;
  for (const fs::path& place : {folder(), fs::path(folder() += ".libs")}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(place, ignored)) {
      if (is_needed(entry.path()) && entry.path() != files.front()) files.push_back(entry.path());
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace taper::backends::qnn
