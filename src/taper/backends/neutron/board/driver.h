#pragma once

// The calls that Taper makes into NXP's Neutron driver, which the firmware links. Only the functions' names and the
// layouts are NXP's. Each returns 0, or an error code.

#include <cstddef>
#include <cstdint>

namespace taper::backends::neutron {

/// Each part starts on a 16-byte boundary.
struct DriverModel {
  const void* microcode;
  const void* weights;
  const void* kernels;
  uint32_t timeout_seconds;
};

struct DriverBuffers {
  const void** inputs;
  /// The outputs, and then the scratch, profile and debug buffers.
  void** outputs;
  /// Null leaves these two to the driver.
  void* scratch;
  void* prefetched_weights;
};

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
size_t neutronGetModelContextSize();
/// `*context` is memory of that size.
int32_t neutronModelPrepare(const DriverModel* model, void** context);
int32_t neutronRunBlocking(void* context, const DriverBuffers* buffers);
int32_t neutronModelUnprepare(void* context);
}
// NOLINTEND(readability-identifier-naming)

/// Those four, or stand-ins for them.
struct Driver {
  decltype(neutronGetModelContextSize)* context_size;
  decltype(neutronModelPrepare)* prepare;
  decltype(neutronRunBlocking)* run;
  decltype(neutronModelUnprepare)* unprepare;
};

/// Only a program that uses this needs NXP's library.
inline constexpr Driver nxp_driver{neutronGetModelContextSize, neutronModelPrepare, neutronRunBlocking,
                                   neutronModelUnprepare};

}  // namespace taper::backends::neutron
