#pragma once

#include "taper/cpu/engine.h"

namespace taper::backends {

/// Runs ExecuTorch's XNNPACK delegate on Taper's CPU engine, translated at load. It uses no code of XNNPACK's.
class XnnpackLoader final : public runtime::DelegateLoader {
 public:
  /// The engine outlives the loader.
  explicit XnnpackLoader(cpu::Engine& engine) : engine_(engine) {}

  std::string_view id() const override;
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  void unload(runtime::Delegate* delegate) override;

 private:
  cpu::Engine& engine_;
};

}  // namespace taper::backends
