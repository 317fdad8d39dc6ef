#pragma once

namespace taper::inspect {

/// The GFLOP/s of the engine's matrix product on data that stays in the first-level cache, on this many threads.
double measure_peak_gflops(int threads);

}  // namespace taper::inspect
