#include "taper/runtime/memory.h"

#include <utility>

#include "taper/runtime/features.h"

namespace taper::runtime {

/// Lies in front of each block.
struct alignas(buffer_alignment) Memory::Header {
  size_t bytes;
  Header* next;
  Header* next_spare = nullptr;
  bool is_spare = false;
  /// Whether it was handed out since the last trim.
  bool recent = true;
};

Memory::~Memory() {
  while (all_ != nullptr) parent_.release(std::exchange(all_, all_->next));
}

void* Memory::allocate_table(size_t bytes, size_t narrow_bytes, size_t /*alignment*/) {
  if (Header* spare = has_host_features ? take_spare(bytes) : nullptr) return spare + 1;
  if (bytes > room_ || bytes > SIZE_MAX - sizeof(Header)) return nullptr;
  void* block = parent_.allocate_table(sizeof(Header) + bytes, sizeof(Header) + narrow_bytes, alignof(Header));
  if (block == nullptr) return nullptr;
  room_ -= bytes;
  grew_ = true;
  all_ = new (block) Header{.bytes = bytes, .next = all_};
  return all_ + 1;
}

Memory::Header* Memory::take_spare(size_t bytes) {
  Header** best = nullptr;
  for (Header** link = &spare_; *link != nullptr; link = &(*link)->next_spare) {
    if ((*link)->bytes >= bytes && (best == nullptr || (*link)->bytes < (*best)->bytes)) best = link;
  }
  if (best == nullptr) return nullptr;
  Header* header = std::exchange(*best, (*best)->next_spare);
  header->is_spare = false;
  header->recent = true;
  return header;
}

void Memory::release(void* block) {
  Header* header = static_cast<Header*>(block) - 1;
  header->is_spare = true;
  header->next_spare = std::exchange(spare_, header);
}

void Memory::trim() {
  if (!has_host_features || !std::exchange(grew_, false)) return;
  spare_ = nullptr;
  for (Header** link = &all_; *link != nullptr;) {
    Header* header = *link;
    const bool recent = std::exchange(header->recent, false);
    if (header->is_spare && !recent) {
      *link = header->next;
      room_ += header->bytes;
      parent_.release(header);
      continue;
    }
    if (header->is_spare) header->next_spare = std::exchange(spare_, header);
    link = &header->next;
  }
}

}  // namespace taper::runtime
