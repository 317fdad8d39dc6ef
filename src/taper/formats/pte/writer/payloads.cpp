#include "taper/formats/pte/writer/payloads.h"

#include <algorithm>

namespace taper::pte {
namespace {

/// Programs hold thousands of scalars, which need not have a cache line each.
size_t alignment_of(const SharedBytes& block) { return block.bytes.size() < buffer_alignment ? 16 : buffer_alignment; }

/// So that not even one large mapped weight is ever in memory whole.
constexpr size_t chunk_bytes = size_t{8} << 20;

}  // namespace

uint64_t Payloads::add(const SharedBytes& block) {
  if (block.bytes.empty()) return 0;
  const uint64_t next = align_up(size_, alignment_of(block));
  const auto [entry, is_new] = offsets_.try_emplace({block.bytes.data(), block.bytes.size()}, next);
  if (is_new) {
    blocks_.push_back(block);
    size_ = next + block.bytes.size();
  }
  return entry->second;
}

void Payloads::write(Sink& sink) const {
  for (const SharedBytes& block : blocks_) {
    sink.pad_to(alignment_of(block));
    for (size_t done = 0; done < block.bytes.size(); done += chunk_bytes) {
      const SharedBytes chunk = block.slice(done, std::min(chunk_bytes, block.bytes.size() - done));
      sink.write(chunk.bytes);
      chunk.done_reading();
    }
  }
}

}  // namespace taper::pte
