#pragma once

#include "taper/runtime/delegate.h"

namespace taper::backends {

/// Runs Taper's own TensorRT partitions in ONNX Runtime, with NVIDIA's provider.
class TensorRtLoader final : public runtime::DelegateLoader {
 public:
  /// `on_cpu` uses ONNX Runtime's own kernels in place of the GPU.
  TensorRtLoader(bool on_cpu, int threads) : on_cpu_(on_cpu), threads_(threads) {}

  std::string_view id() const override;
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  void unload(runtime::Delegate* delegate) override;
  std::string_view stand_in() const override;

 private:
  bool on_cpu_;
  int threads_;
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
