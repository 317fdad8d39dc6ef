#include "taper/backends/tensorrt/run/gpu.h"

#include <unistd.h>

#include <atomic>
#include <filesystem>

#include "taper/backends/tensorrt/run/driver.h"
#include "taper/sdk/toolset.h"
#include "taper/support/content_key.h"
#include "taper/support/environment.h"
#include "taper/support/error.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"

namespace taper::backends::tensorrt {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view advice = "--tensorrt-on-cpu runs the same subnets on ONNX Runtime's CPU";

struct Gpu {
  const onnx::abi::Device* device;
  /// What an engine depends on besides its model: the GPU, and the libraries with their versions.
  std::string identity;
};

std::string provider_folder() {
  if (std::string chosen = environment_variable("TAPER_TENSORRT_PROVIDER"); !chosen.empty()) return chosen;
  return sdk::packages_folder(sdk::toolset("tensorrt-provider")) + "/onnxruntime_ep_nv_tensorrt_rtx";
}

/// The provider's package has no search path and no links to its versioned libraries. Gives the file's name and size.
std::string load_dependency(const std::string& folder, const std::string& name) {
  const fs::path file = onnx::find_versioned_file(folder, name + '.');
  std::error_code ignored;
  fs::create_symlink(file.filename(), folder + '/' + name, ignored);  // TensorRT opens itself under this name.
  onnx::load_shared_library(file);
  return fmt::format("{} {}", file.filename().string(), fs::file_size(file, ignored));
}

Gpu find_gpu() {
  require(has_driver(), "this machine has no NVIDIA driver (libcuda.so.1); {}", advice);
  onnx::Library& library = onnx::Library::get();
  const std::string folder = provider_folder();
  std::string identity = library.release();
  for (const char* name : {"libcudart.so", "libtensorrt_rtx.so", "libtensorrt_onnxparser_rtx.so"})
    identity += ' ' + load_dependency(folder, name);
  const auto devices =
      library.devices_of("NvTensorRTRTXExecutionProvider", folder + "/libonnxruntime_providers_nv_tensorrt_rtx.so");
  require(!devices.empty(), "NVIDIA's provider finds no RTX GPU, Ampere or later; {}", advice);
  const onnx::abi::Hardware* hardware = library[onnx::abi::hardware_of](devices.front());
  return {devices.front(), fmt::format("{} {:x}:{:x}", identity, library[onnx::abi::vendor_id](hardware),
                                       library[onnx::abi::model_id](hardware))};
}

onnx::KeyValues options_for(const Profile& profile) {
  if (profile.empty()) return {};
  return {{"nv_profile_min_shapes", shapes_text(profile, &Range::min)},
          {"nv_profile_opt_shapes", shapes_text(profile, &Range::best)},
          {"nv_profile_max_shapes", shapes_text(profile, &Range::max)}};
}

std::string cache_folder(const std::string& model_key, const onnx::KeyValues& options, const Gpu& gpu) {
  std::string everything = model_key + ' ' + gpu.identity;
  for (const auto& [key, value] : options) everything += fmt::format(" {}={}", key, value);
  return fmt::format("{}/tensorrt-engines/{}", sdk::home(), content_key(bytes_of(everything)));
}

/// ONNX Runtime saves the engine inside a model of one node. It appears under its name whole, or not at all.
onnx::Session build_and_save(Bytes model, onnx::Placement placement, const std::string& file) {
  static std::atomic<int> builds = 0;
  const std::string draft = fmt::format("{}.{}.{}.onnx", file, ::getpid(), builds++);
  placement.settings = {{"ep.context_enable", "1"}, {"ep.context_embed_mode", "1"}, {"ep.context_file_path", draft}};
  std::error_code ignored;
  fs::remove(draft, ignored);
  onnx::Session session(model, placement);
  fs::rename(draft, file, ignored);
  return session;
}

}  // namespace

bool has_driver() {
  try {
    onnx::load_shared_library("libcuda.so.1");
    return true;
  } catch (const Error&) {
    return false;
  }
}

onnx::Session load_on_gpu(Bytes model, const std::string& model_key, const Profile& profile) {
  const Gpu gpu = find_gpu();
  onnx::Placement placement{.device = gpu.device, .provider_options = options_for(profile)};
  const std::string folder = cache_folder(model_key, placement.provider_options, gpu);
  make_folder(folder);
  // TensorRT-RTX compiles an engine's kernels for the GPU when it loads, and keeps them there.
  placement.provider_options.emplace_back("nv_runtime_cache_path", folder);
  const std::string file = folder + "/engine.onnx";
  try {
    return {MappedFile::open(file).bytes, placement};
  } catch (const Error&) {
    return build_and_save(model, placement, file);  // There is none yet, or it no longer loads.
  }
}

}  // namespace taper::backends::tensorrt
