#pragma once

#include "taper/runtime/delegate.h"

namespace taper::backends {

/// Runs Taper's own TensorRT partitions in ONNX Runtime, with NVIDIA's provider.
class TensorRtLoader final : public runtime::DelegateLoader {
 public:
  struct Settings {
    /// ONNX Runtime's own kernels, on that many threads, take the place of the GPU.
    bool on_cpu = false;
    int threads = 1;
    /// A tracer sees the inner values, if the file was compiled to show them.
    bool probes = false;
  };

  explicit TensorRtLoader(const Settings& settings) : settings_(settings) {}

  std::string_view id() const override;
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  void unload(runtime::Delegate* delegate) override;
  std::string_view stand_in() const override;

 private:
  Settings settings_;
  bool has_loaded_ = false;
};

/// Built engines are for torch-tensorrt's runtime. This only says so, and which TensorRT they need.
class TensorRtEngineLoader final : public runtime::DelegateLoader {
 public:
  std::string_view id() const override;
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  void unload(runtime::Delegate* /*delegate*/) override {}
};

}  // namespace taper::backends
