#include "taper/support/content_key.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace taper {

std::string content_key(const HostTensor& tensor) {
  const XXH128_hash_t hash = XXH3_128bits(tensor.data(), tensor.bytes().size());
  tensor.done_reading();
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace taper
