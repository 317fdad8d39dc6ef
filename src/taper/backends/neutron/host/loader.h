#pragma once

#include "taper/runtime/delegate.h"

namespace taper::backends {

/// Runs what `--neutron-compiler none` wrote: the very TFLite model that NXP's compiler would get, on plain int8
/// kernels. It shows the accuracy to expect, and says nothing of the NPU's speed.
class NeutronHostLoader final : public runtime::DelegateLoader {
 public:
  std::string_view id() const override;
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  void unload(runtime::Delegate* delegate) override;
  std::string_view stand_in() const override;

 private:
  bool has_loaded_ = false;
};

/// Takes the place of the board's run half on a host, only to say why a compiled file does not run there.
class AbsentNeutronLoader final : public runtime::DelegateLoader {
 public:
  std::string_view id() const override;
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  void unload(runtime::Delegate* /*delegate*/) override {}
};

}  // namespace taper::backends
