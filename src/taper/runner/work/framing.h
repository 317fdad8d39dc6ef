#pragma once

#include <cstdint>

namespace taper::runner {

/// A message is this, a FlatBuffer of trip.fbs, and then the tensors' elements, which may be more than a FlatBuffer can
/// hold. Each part starts on a `buffer_alignment` boundary.
struct Header {
  static constexpr uint32_t current_version = 1;

  char magic[4] = {'T', 'R', 'I', 'P'};
  uint32_t version = current_version;
  uint64_t table_bytes = 0;
  uint64_t data_bytes = 0;
};

}  // namespace taper::runner
