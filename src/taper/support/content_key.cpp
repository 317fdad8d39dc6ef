#include "taper/support/content_key.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace taper {

std::string content_key(const HostTensor& tensor) {
  std::string key = content_key(tensor.bytes());
  tensor.done_reading();
  return key;
}

std::string content_key(Bytes bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace taper
