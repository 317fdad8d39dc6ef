#pragma once

// The names by which the compile halves and the host's run halves find each other's work.

#include <string>

#include "taper/support/content_key.h"

namespace taper::backends::arm {

constexpr std::string_view tosa_backend_id = "TOSABackend";
constexpr std::string_view vgf_backend_id = "VgfBackend";

/// The key of the named data that holds the TOSA from which Vela made this blob.
inline std::string source_key_of(Bytes blob) { return "taper.tosa." + content_key(blob); }

}  // namespace taper::backends::arm
