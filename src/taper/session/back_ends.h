#pragma once

#include <span>
#include <vector>

#include "taper/backends/neutron/host/loader.h"
#include "taper/backends/tensorrt/run/loader.h"
#include "taper/backends/xnnpack/run/loader.h"
#include "taper/cpu/engine.h"
#include "taper/session/session.h"

namespace taper::session {

/// The run half of every back end in this build. A new one is added here.
class BackEnds {
 public:
  BackEnds(Allocator& allocator, const SessionOptions& options)
      : engine_(allocator, {.threads = options.threads, .fuses = options.fuses}),
        tensorrt_({.on_cpu = options.tensorrt_on_cpu, .threads = options.threads, .probes = !options.fuses}) {}

  std::span<runtime::DelegateLoader* const> loaders() const { return loaders_; }

 private:
  cpu::Engine engine_;
  backends::XnnpackLoader xnnpack_{engine_};
  backends::NeutronHostLoader neutron_;
  backends::AbsentNeutronLoader compiled_neutron_;
  backends::TensorRtLoader tensorrt_;
  backends::TensorRtEngineLoader tensorrt_engines_;
  std::vector<runtime::DelegateLoader*> loaders_ = {&engine_, &xnnpack_, &neutron_, &compiled_neutron_, &tensorrt_, &tensorrt_engines_};
};

}  // namespace taper::session
