#include "taper/formats/zip/reader.h"

#include <algorithm>

#include "taper/formats/zip/codec.h"
#include "taper/support/error_context.h"
#include "taper/support/text.h"

namespace taper::zip {
namespace {

constexpr uint16_t stored = 0;
constexpr uint16_t deflated = 8;

}  // namespace

Reader::Reader(SharedBytes file) : file_(std::move(file)), entries_(read_directory(file_.bytes)) {
  for (size_t i = 0; i < entries_.size(); ++i) index_[entries_[i].name] = i;
}

const Entry* Reader::find(std::string_view name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? nullptr : &entries_[found->second];
}

std::optional<std::string> Reader::folder_with(std::string_view relative_name) const {
  std::optional<std::string> highest;
  for (const Entry& entry : entries_) {
    if (!entry.name.ends_with(relative_name)) continue;
    const std::string folder = entry.name.substr(0, entry.name.size() - relative_name.size());
    if ((folder.empty() || folder.ends_with('/')) && (!highest || folder.size() < highest->size())) highest = folder;
  }
  return highest;
}

SharedBytes Reader::read(const Entry& entry) const {
  require(!entry.encrypted, "the entry {} is encrypted; zip the files again with no password", entry.name);
  require(entry.method == stored || entry.method == deflated,
          "the entry {} uses zip compression method {}; expected stored or deflated", entry.name, entry.method);
  const SharedBytes packed{within(entry.name, [&] { return stored_bytes(file_.bytes, entry); }), file_.storage};
  SharedBytes contents = entry.method == stored ? packed : inflate(packed, entry);
  require(entry.crc == 0 || crc_of(contents) == entry.crc,
          "the entry {} is damaged: its CRC does not match; copy or save the file again", entry.name);
  return contents;
}

SharedBytes Reader::read(std::string_view name, uint64_t limit) const {
  const Entry* entry = find(name);
  require(entry, "the entry {} is missing", name);
  const uint64_t size = std::max(entry->size, entry->stored_size);
  require(size <= limit, "the entry {} has {}, and the limit is {}", name, byte_count(size), byte_count(limit));
  return read(*entry);
}

}  // namespace taper::zip
