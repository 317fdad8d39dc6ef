#pragma once

#include "taper/backends/neutron/board/driver.h"
#include "taper/runtime/delegate.h"

namespace taper::backends {

/// Runs compiled partitions on the NPU of a board, through NXP's driver. The firmware calls `neutronInit` first.
/// All memory comes from the runtime's allocator, at load.
class NeutronBoardLoader final : public runtime::DelegateLoader {
 public:
  static constexpr size_t narrow_size = 8;

  explicit NeutronBoardLoader(const neutron::Driver& driver = neutron::nxp_driver) : driver_(driver) {}

  std::string_view id() const override;
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  void unload(runtime::Delegate* delegate) override;

 private:
  const neutron::Driver& driver_;
};

}  // namespace taper::backends
