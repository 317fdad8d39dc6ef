#pragma once

#include "taper/backends/arm/ethos_u/driver.h"

namespace taper::backends::ethos_u {

/// The run half for firmware. It takes one small block of the allocator for each partition.
class Loader final : public runtime::DelegateLoader {
 public:
  static constexpr size_t narrow_size = 24;

  /// The driver and the memory outlive the loader.
  Loader(Driver& driver, const Memory& memory) : driver_(driver), memory_(memory) {}

  std::string_view id() const override { return backend_id; }
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  void unload(runtime::Delegate* delegate) override;

 private:
  Driver& driver_;
  Memory memory_;
};

}  // namespace taper::backends::ethos_u
