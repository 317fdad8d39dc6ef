#pragma once

#include "taper/backends/cortex_m/kernels/kernel.h"
#include "taper/runtime/delegate.h"

namespace taper::backends::cortex_m {

/// The run half, for firmware and for a host alike. It takes one small block of the allocator for each partition.
class Loader final : public runtime::DelegateLoader {
 public:
  static constexpr size_t narrow_size = 8;

  explicit Loader(Kernels kernels) : kernels_(kernels) {}

  std::string_view id() const override { return backend_id; }
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  void unload(runtime::Delegate* delegate) override;

 private:
  Kernels kernels_;
};

}  // namespace taper::backends::cortex_m
