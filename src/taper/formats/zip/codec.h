#pragma once

#include "taper/formats/zip/directory.h"
#include "taper/support/shared_bytes.h"

// A runtime-only build has no library for these, and refuses both.
namespace taper::zip {

SharedBytes inflate(const SharedBytes& packed, const Entry& entry);
uint32_t crc_of(const SharedBytes& contents);

}  // namespace taper::zip
