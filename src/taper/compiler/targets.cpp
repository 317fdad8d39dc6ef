#include "taper/compiler/targets.h"

#include "taper/backends/cortex_m/compile/backend.h"
#include "taper/backends/cpu/backend.h"
#include "taper/backends/neutron/compile/backend.h"
#include "taper/backends/neutron/compile/passes.h"
#include "taper/backends/neutron/compile/quantization.h"
#include "taper/backends/qnn/compile/backend.h"
#include "taper/backends/qnn/compile/limits.h"
#include "taper/backends/tensorrt/compile/autocast.h"
#include "taper/backends/tensorrt/compile/backend.h"
#include "taper/backends/xnnpack/compile/backend.h"
#include "taper/compiler/arm_targets.h"
#include "taper/compiler/compiler.h"
#include "taper/passes/general.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::compiler {
namespace {

struct NamedTarget {
  std::string_view name;
  Target (*make)(const Options& options);
};

Target qnn_target(const Options& options) {
  return {.backends = {std::make_shared<backends::QnnBackend>(options), std::make_shared<backends::CpuBackend>()},
          .edge_passes = {backends::qnn::workarounds()},
          .computes_in_half = true,
          .quantization = backends::qnn::quantization()};
}

Target tensorrt_target(const Options& options) {
  const auto own = std::make_shared<backends::TensorRtBackend>(options);
  Target target{
      .backends = {own},
      .stock_runtime = options.build_engines,
      .quantization = {.schemes = {quantize::Scheme::int8}, .float_results = true, .symmetric_activations = true},
      .check_options = [own](std::span<const ir::Method> methods) { own->check_options(methods); }};
  if (!target.stock_runtime) target.backends.push_back(std::make_shared<backends::CpuBackend>());
  if (options.fp16) target.edge_passes.push_back(backends::tensorrt::autocast());
  return target;
}

constexpr NamedTarget targets[] = {
    {"cpu",
     [](const Options&) {
       return Target{.backends = {std::make_shared<backends::CpuBackend>()},
                     .edge_passes = {passes::widen_half(), passes::fold_gates()},
                     .quantization = {.float_results = true}};
     }},
    {"portable", [](const Options&) { return Target{.stock_runtime = true, .quantization = {.float_results = true}}; }},
    {"cortex-m",
     [](const Options&) {
       return Target{.backends = {backends::cortex_m::backend()},
                     .edge_passes = {passes::fold_constants()},
                     .quantization = backends::cortex_m::quantization_constraints()};
     }},
    {"neutron",
     [](const Options& options) {
       return Target{.backends = {std::make_shared<backends::NeutronBackend>(options.neutron_compiler,
                                                                             !options.quantize.empty())},
                     .float_passes = backends::neutron::float_passes(),
                     .edge_passes = backends::neutron::edge_passes(),
                     .stock_runtime = true,
                     .quantization = backends::neutron::quantization_constraints()};
     }},
    {"xnnpack",
     [](const Options&) {
       using quantize::Scheme;
       return Target{.backends = {std::make_shared<backends::XnnpackBackend>()},
                     .stock_runtime = true,
                     .quantization = {.schemes = {Scheme::int8, Scheme::dynamic_int8, Scheme::int4}}};
     }},
    {"qnn", qnn_target},
    {"tensorrt", tensorrt_target},
    {"tosa", tosa_target},
    {"ethos-u55-32", ethos_u_target},
    {"ethos-u55-64", ethos_u_target},
    {"ethos-u55-128", ethos_u_target},
    {"ethos-u55-256", ethos_u_target},
    {"ethos-u65-256", ethos_u_target},
    {"ethos-u65-512", ethos_u_target},
    {"ethos-u85-128", ethos_u_target},
    {"ethos-u85-256", ethos_u_target},
    {"ethos-u85-512", ethos_u_target},
    {"ethos-u85-1024", ethos_u_target},
    {"ethos-u85-2048", ethos_u_target},
    {"vgf", vgf_target},
};

}  // namespace

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const NamedTarget& target : targets) names.emplace_back(target.name);
  return names;
}

Target find_target(const Options& options) {
  for (const NamedTarget& target : targets) {
    if (target.name == options.target) return target.make(options);
  }
  throw UsageError(fmt::format("--target: there is no target '{}' (there are {}){}", options.target,
                               join(target_names()), did_you_mean(options.target, target_names())));
}

}  // namespace taper::compiler
