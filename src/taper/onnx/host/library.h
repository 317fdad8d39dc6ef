#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "taper/onnx/host/abi.h"

namespace taper::onnx {

/// Something of ONNX Runtime's, with the entry that releases it.
template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// ONNX Runtime, loaded once for the process with its telemetry off. It is never unloaded. Failures throw Error.
class Library {
 public:
  /// The file that `$TAPER_ONNXRUNTIME` names, or else a `given_library`, or else what `taper setup` installed.
  static Library& get();

  const std::string& path() const { return path_; }
  /// "1.32.0"
  const std::string& release() const { return release_; }
  abi::Environment* environment() const { return environment_; }

  /// Loads a plug-in provider, unless it is loaded already, and gives the devices that it has found.
  std::vector<const abi::Device*> devices_of(const std::string& provider, const std::string& file);

  /// An entry as a function.
  template <class Signature>
  Signature* operator[](abi::Entry<Signature> entry) const {
    return entry.in(table_);
  }
  /// Calls an entry that may fail.
  template <class... Parameters, class... Arguments>
  void call(abi::Entry<abi::Status*(Parameters...)> entry, Arguments... arguments) const {
    forget_log();
    check(entry.in(table_)(arguments...));
  }
  /// Calls an entry that gives something new through its last parameter.
  template <class T, class Signature, class... Arguments>
  Owned<T> make(abi::Entry<void(T*)> release, abi::Entry<Signature> entry, Arguments... arguments) const {
    T* made = nullptr;
    call(entry, arguments..., &made);
    return {made, release.in(table_)};
  }

  /// Throws unless `status` is null. A provider often gives its reason only in the log, so that is added.
  void check(abi::Status* status) const;

 private:
  Library();
  static void forget_log();

  std::string path_, release_;
  abi::Table table_ = nullptr;
  abi::Environment* environment_ = nullptr;
  std::mutex providers_lock_;
  std::set<std::string> providers_;
};

/// The path of ONNX Runtime, which `Library::get` loads.
std::string find_library();

/// The library whose name starts with `prefix` in the folder that `$TAPER_LIBRARIES` names, as it does on a device.
/// Empty if there is none.
std::string given_library(const std::string& prefix);

/// Loads a shared library for good, so that a provider which names it as a dependency finds it.
void* load_shared_library(const std::string& file);

/// The file in `folder` whose name starts with `prefix`, such as a library with its version. An Error if there is none.
std::string find_versioned_file(const std::string& folder, const std::string& prefix);

}  // namespace taper::onnx
