#include "taper/onnx/host/library.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "taper/sdk/toolset.h"
#include "taper/support/environment.h"
#include "taper/support/error.h"

namespace taper::onnx {
namespace {

/// The first error that was logged during this thread's current call. The later ones follow from it.
std::string& logged_error() {
  thread_local std::string message;
  return message;
}

void log(void* /*context*/, int /*severity*/, abi::Text /*category*/, abi::Text /*id*/, abi::Text /*location*/,
         abi::Text message) {
  if (logged_error().empty()) logged_error() = message;
}

std::string last_file_in(const std::string& folder, const std::string& prefix) {
  std::string last;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(prefix)) last = std::max(last, entry.path().string());
  }
  return last;
}

}  // namespace

std::string find_library() {
  if (std::string chosen = environment_variable("TAPER_ONNXRUNTIME"); !chosen.empty()) return chosen;
  const std::string name = "libonnxruntime.so", given = given_library(name);
  if (!given.empty()) return given;
  return find_versioned_file(sdk::packages_folder(sdk::toolset("onnxruntime")) + "/onnxruntime/capi", name);
}

std::string given_library(const std::string& prefix) {
  const std::string folder = environment_variable("TAPER_LIBRARIES");
  return !folder.empty() ? last_file_in(std::filesystem::absolute(folder), prefix) : "";
}

Library& Library::get() {
  // Never destroyed: the providers' own static objects may be gone by then.
  static Library* const library = new Library();
  return *library;
}

Library::Library() : path_(find_library()) {
  // The official builds upload usage events, from the moment that they start.
  ::setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  const auto get_base = reinterpret_cast<const abi::Base* (*)()>(::dlsym(load_shared_library(path_), "OrtGetApiBase"));
  require(get_base != nullptr, "{} is not ONNX Runtime", path_);
  release_ = get_base()->release();
  table_ = get_base()->table(abi::version);
  require(table_ != nullptr, "{} is ONNX Runtime {}, and 1.{} or later is needed", path_, release_, abi::version);
  call(abi::create_environment, log, nullptr, abi::severity_error, "taper", &environment_);
  call(abi::disable_telemetry, environment_);
}

std::vector<const abi::Device*> Library::devices_of(const std::string& provider, const std::string& file) {
  const std::lock_guard lock(providers_lock_);
  if (!providers_.contains(provider)) call(abi::register_provider, environment_, provider.c_str(), file.c_str());
  providers_.insert(provider);
  const abi::Device* const* all = nullptr;
  size_t count = 0;
  call(abi::list_devices, environment_, &all, &count);
  std::vector<const abi::Device*> devices;
  std::copy_if(all, all + count, std::back_inserter(devices),
               [&](const abi::Device* device) { return (*this)[abi::provider_of](device) == provider; });
  return devices;
}

void Library::check(abi::Status* status) const {
  if (status == nullptr) return;
  const Owned<abi::Status> owned(status, (*this)[abi::release_status]);
  const std::string message = (*this)[abi::message_of](status);
  const std::string& cause = logged_error();
  const bool adds_nothing = message.find(cause) != std::string::npos || cause.find(message) != std::string::npos;
  refuse("ONNX Runtime: {}{}", message, adds_nothing ? "" : " (after: " + cause + ")");
}

void Library::forget_log() { logged_error().clear(); }

void* load_shared_library(const std::string& file) {
  void* handle = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) refuse("cannot load {}", std::string(::dlerror()));
  return handle;
}

std::string find_versioned_file(const std::string& folder, const std::string& prefix) {
  std::string found = last_file_in(folder, prefix);
  require(!found.empty(), "{} has no {}", folder, prefix);
  return found;
}

}  // namespace taper::onnx
