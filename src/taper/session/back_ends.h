#pragma once

#include <span>
#include <vector>

#include "taper/backends/arm/host/loaders.h"
#include "taper/backends/cortex_m/run/loader.h"
#include "taper/backends/neutron/host/loader.h"
#include "taper/backends/qnn/run/loader.h"
#include "taper/backends/tensorrt/run/loader.h"
#include "taper/backends/xnnpack/run/loader.h"
#include "taper/cpu/engine.h"
#include "taper/session/session.h"

namespace taper::session {

/// The run half of every back end in this build. A new one is added here.
class BackEnds {
 public:
  BackEnds(Allocator& allocator, cpu::WeightStore& weights, const SessionOptions& options)
      : engine_(allocator, {.threads = options.threads, .fuses = options.fuses, .weights = &weights}),
        qnn_(qnn_settings(options)),
        tensorrt_({.on_cpu = options.tensorrt_on_cpu, .threads = options.threads, .probes = !options.fuses}) {}

  std::span<runtime::DelegateLoader* const> loaders() const { return loaders_; }

  bool uses_qualcomm_npu() const { return qnn_.has_loaded(); }

 private:
  static backends::QnnLoader::Settings qnn_settings(const SessionOptions& options) {
    constexpr const char* levels[] = {"off", "basic", "detailed", "optrace"};
    return {!options.fuses, levels[static_cast<size_t>(options.profile_level)], options.profile_folder,
            options.shared_buffer, options.htp_performance_mode};
  }

  cpu::Engine engine_;
  backends::QnnLoader qnn_;
  backends::XnnpackLoader xnnpack_{engine_};
  backends::NeutronHostLoader neutron_;
  backends::arm::HostLoader tosa_ = backends::arm::HostLoader::tosa();
  backends::arm::HostLoader ethos_u_ = backends::arm::HostLoader::ethos_u();
  backends::arm::HostLoader vgf_ = backends::arm::HostLoader::vgf();
  backends::cortex_m::Loader cortex_m_{backends::cortex_m::all_kernels()};
  backends::AbsentNeutronLoader compiled_neutron_;
  backends::TensorRtLoader tensorrt_;
  backends::TensorRtEngineLoader tensorrt_engines_;
  std::vector<runtime::DelegateLoader*> loaders_ = {&engine_,  &xnnpack_,  &neutron_,          &compiled_neutron_,
                                                    &qnn_,     &tensorrt_, &tensorrt_engines_, &tosa_,
                                                    &ethos_u_, &vgf_,      &cortex_m_};
};

}  // namespace taper::session
