#pragma once

#include "taper/firmware/firmware.h"
#include "taper/runtime/delegate.h"

/// A back end, as generated code lists it. Each is in a source file of its own, so firmware links only those it lists.
struct taper_firmware_backend {
  /// Null if there is no room.
  taper::runtime::DelegateLoader* (*create)(const taper_firmware_model& model, taper::Allocator& allocator);
};

extern "C" const taper_firmware_backend taper_backend_cortex_m, taper_backend_ethos_u, taper_backend_neutron;
