#pragma once

// The run halves for a host. Each call of a delegate starts one of Arm's programs, so their times say nothing about a
// device.

#include <memory>

#include "taper/runtime/delegate.h"

namespace taper::backends::arm {

/// A delegate that may throw an Error, which becomes its Status.
class HostDelegate : public runtime::Delegate {
 public:
  virtual ~HostDelegate() = default;
  Status run(EValue::List args, runtime::Tracer* tracer) final;

 private:
  virtual void call(EValue::List args) = 0;
};

class HostLoader final : public runtime::DelegateLoader {
 public:
  /// On the TOSA reference model.
  static HostLoader tosa();
  /// The firmware's run half, over a driver that gives the TOSA which Vela compiled to the reference model.
  static HostLoader ethos_u();
  /// On Arm's emulation layer for Vulkan.
  static HostLoader vgf();

  std::string_view id() const override { return id_; }
  Result<runtime::Delegate*> load(const runtime::DelegateSource& source, Allocator& allocator) override;
  void unload(runtime::Delegate* delegate) override;
  std::string_view stand_in() const override { return is_used_ ? stand_in_ : std::string_view(); }

 private:
  using Make = std::unique_ptr<HostDelegate> (*)(const runtime::DelegateSource& source, Allocator& allocator);
  HostLoader(std::string_view id, std::string_view stand_in, Make make) : id_(id), stand_in_(stand_in), make_(make) {}

  std::string_view id_, stand_in_;
  Make make_;
  bool is_used_ = false;
};

}  // namespace taper::backends::arm
