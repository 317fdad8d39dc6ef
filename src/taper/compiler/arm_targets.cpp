#include "taper/compiler/arm_targets.h"

#include "taper/backends/arm/compile/backends.h"
#include "taper/backends/arm/lowering/quantizing.h"
#include "taper/passes/general.h"

namespace taper::compiler {
namespace {

Target target_of(std::shared_ptr<const partition::Backend> backend, const Options& options, bool stock_runtime) {
  Target target{.backends = {std::move(backend)},
                .edge_passes = {passes::widen_half(), passes::fold_constants()},
                .stock_runtime = stock_runtime,
                .quantization = backends::tosa::integer_constraints()};
  if (!options.quantize.empty()) target.float_passes = {backends::tosa::prepare_for_integers()};
  return target;
}

}  // namespace

// ExecuTorch has no runtime for TOSA.
Target tosa_target(const Options& options) { return target_of(backends::arm::tosa_backend(options), options, false); }
Target ethos_u_target(const Options& options) {
  return target_of(backends::arm::ethos_u_backend(options), options, true);
}
Target vgf_target(const Options& options) { return target_of(backends::arm::vgf_backend(), options, true); }

}  // namespace taper::compiler
