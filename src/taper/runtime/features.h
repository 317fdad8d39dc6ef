#pragma once

namespace taper::runtime {

/// Named weights, .ptd files, dim orders other than row-major, and the reuse of unbounded tensors' memory. No program
/// from `--emit-c` needs them, so the build with no operating system leaves their code out.
#ifdef TAPER_BARE_METAL
constexpr bool has_host_features = false;
#else
constexpr bool has_host_features = true;
#endif

}  // namespace taper::runtime
