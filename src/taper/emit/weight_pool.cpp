#include "taper/emit/weight_pool.h"

#include <algorithm>

namespace taper::emit {
namespace {

constexpr size_t hashed_bytes = 256;
constexpr size_t compared_chunk = size_t{4} << 20;
/// Keeps the search linear when many weights differ only in the middle.
constexpr size_t most_candidates = 16;

size_t hash_of_ends(Bytes bytes) {
  const size_t count = std::min(bytes.size(), hashed_bytes);
  const std::hash<std::string_view> hash;
  return hash(text_of(bytes.first(count))) * 31 + hash(text_of(bytes.last(count)));
}

}  // namespace

bool same_bytes(const SharedBytes& a, const SharedBytes& b) {
  bool same = a.bytes.size() == b.bytes.size();
  if (a.bytes.data() == b.bytes.data()) return same;
  for (size_t done = 0; same && done < a.bytes.size(); done += compared_chunk) {
    const size_t count = std::min(compared_chunk, a.bytes.size() - done);
    const SharedBytes left = a.slice(done, count);
    const SharedBytes right = b.slice(done, count);
    same = left.text() == right.text();
    left.done_reading();
    right.done_reading();
  }
  return same;
}

SharedBytes WeightPool::share(const HostTensor& tensor) {
  SharedBytes elements = SharedBytes::of(tensor);
  std::vector<SharedBytes>& candidates = alike_[{elements.bytes.size(), hash_of_ends(elements.bytes)}];
  for (const SharedBytes& candidate : candidates) {
    if (same_bytes(candidate, elements)) return candidate;
  }
  if (candidates.size() < most_candidates) candidates.push_back(elements);
  return elements;
}

}  // namespace taper::emit
