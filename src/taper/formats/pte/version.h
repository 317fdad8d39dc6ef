#pragma once

// Each of Taper's own blobs and sections has a format version, which goes up whenever a reader of the last one could
// misread it. docs/formats.md lists them.

#include <cstdint>
#include <string_view>

#include "taper/base/bytes.h"
#include "taper/base/status.h"

namespace taper::pte {

/// Refuses a version above `newest`, and names `what`.
Status check_version(std::string_view what, uint32_t found, uint32_t newest);

/// The same for a FlatBuffer with this identifier, whose root's first field is its version. Call it before verifying
/// the rest, which a newer version may lay out differently. Where it finds no version, it leaves the refusal to that.
Status check_flatbuffer_version(std::string_view what, Bytes flatbuffer, std::string_view identifier, uint32_t newest);

}  // namespace taper::pte
