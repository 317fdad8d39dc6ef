#pragma once

// Where each entry of a zip file lies. Weights are used in place, so their offsets are needed. libzip does not give
// them, and Debian 12's minizip misreads the zip64 fields of every archive over 4 GiB.

#include <cstdint>
#include <string>
#include <vector>

#include "taper/base/bytes.h"

namespace taper::zip {

struct Entry {
  std::string name;
  uint64_t size = 0;
  uint64_t stored_size = 0;
  uint64_t header_offset = 0;
  /// Zero means none: torch can be told not to compute them.
  uint32_t crc = 0;
  uint16_t method = 0;
  bool encrypted = false;
};

/// Whether `file` begins as a zip file does. It may still be cut short.
bool has_signature(Bytes file);

/// The files of the central directory, in its order. Folders are left out.
std::vector<Entry> read_directory(Bytes file);

/// The part of `file` with the entry's bytes, which may be compressed.
Bytes stored_bytes(Bytes file, const Entry& entry);

}  // namespace taper::zip
