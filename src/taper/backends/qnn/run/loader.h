#pragma once

#include <string>

#include "taper/runtime/delegate.h"

namespace taper::backends {

/// Runs partitions on Qualcomm's NPU, or on x86 on its simulator.
class QnnLoader final : public runtime::DelegateLoader {
 public:
  struct Settings {
    /// Loads the model that also gives the values inside the partition, if the file has one.
    bool probes = false;
    /// The provider's word: "off", "basic", "detailed" or "optrace".
    std::string profile_level = "off";
    /// Where the profiler's own files are kept, unless it is empty.
    std::string profile_folder;
    bool shared_buffer = false;
    /// Empty means the file's.
    std::string performance_mode;
  };

  explicit QnnLoader(Settings settings) : settings_(std::move(settings)) {}

  std::string_view id() const override;
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  void unload(runtime::Delegate* delegate) override;
  std::string_view stand_in() const override;

  bool has_loaded() const { return count_ > 0; }

 private:
  Settings settings_;
  size_t count_ = 0;
};

}  // namespace taper::backends
