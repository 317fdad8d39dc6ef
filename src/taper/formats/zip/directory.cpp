#include "taper/formats/zip/directory.h"

#include <algorithm>

#include "taper/support/error.h"
#include "taper/support/shared_bytes.h"

namespace taper::zip {
namespace {

constexpr std::string_view directory_header = "PK\1\2";
constexpr std::string_view local_header = "PK\3\4";
constexpr std::string_view end_record = "PK\5\6";
constexpr std::string_view zip64_end_record = "PK\6\6";
constexpr std::string_view zip64_locator = "PK\6\7";

constexpr size_t end_record_size = 22;
constexpr size_t longest_comment = 0xffff;
constexpr size_t zip64_locator_size = 20;
constexpr uint64_t zip64_field_id = 1;
/// A 32-bit field with this value has its real one in the zip64 extra field.
constexpr uint64_t overflowed = 0xffffffff;

void check_sound(bool sound) { require(sound, "the zip structure is damaged"); }

/// Reads little-endian fields, and never past the end.
class Cursor {
 public:
  explicit Cursor(Bytes bytes, uint64_t offset = 0) : rest_(bytes) { take(offset); }

  bool at_end() const { return rest_.empty(); }

  Bytes take(uint64_t count) {
    check_sound(count <= rest_.size());
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  uint64_t number(size_t size) {
    uint64_t value = 0;
    const Bytes bytes = take(size);
    for (size_t i = 0; i < size; ++i) value |= std::to_integer<uint64_t>(bytes[i]) << (8 * i);
    return value;
  }

  bool accept(std::string_view signature) { return text_of(take(signature.size())) == signature; }
  void expect(std::string_view signature) { check_sound(accept(signature)); }

 private:
  Bytes rest_;
};

size_t find_end_record(Bytes file) {
  const size_t tail = file.size() - std::min(file.size(), end_record_size + longest_comment);
  const size_t found = text_of(file.subspan(tail)).rfind(end_record);
  require(found != std::string_view::npos && tail + found + end_record_size <= file.size(),
          "the zip directory is missing; the file is cut short or damaged");
  return tail + found;
}

Bytes find_directory(Bytes file) {
  const size_t end = find_end_record(file);
  Cursor record(file, end + 12);
  size_t field_size = 4;
  if (Cursor locator(file, end - std::min(end, zip64_locator_size)); locator.accept(zip64_locator)) {
    locator.take(4);  // The disk's number.
    record = Cursor(file, locator.number(8));
    record.expect(zip64_end_record);
    record.take(36);  // The record's size, versions, disk numbers and counts.
    field_size = 8;
  }
  const uint64_t size = record.number(field_size);
  const uint64_t offset = record.number(field_size);
  return Cursor(file, offset).take(size);
}

void read_zip64_field(Bytes extra, Entry& entry) {
  for (Cursor fields(extra); !fields.at_end();) {
    const uint64_t id = fields.number(2);
    Cursor field(fields.take(fields.number(2)));
    if (id != zip64_field_id) continue;
    for (uint64_t* value : {&entry.size, &entry.stored_size, &entry.header_offset}) {
      if (*value == overflowed) *value = field.number(8);
    }
    return;
  }
}

Entry read_entry(Cursor& directory) {
  Entry entry;
  directory.expect(directory_header);
  directory.take(4);  // Versions.
  entry.encrypted = (directory.number(2) & 1U) != 0;
  entry.method = directory.number(2);
  directory.take(4);  // Time and date.
  entry.crc = directory.number(4);
  entry.stored_size = directory.number(4);
  entry.size = directory.number(4);
  const uint64_t name_size = directory.number(2);
  const uint64_t extra_size = directory.number(2);
  const uint64_t comment_size = directory.number(2);
  directory.take(8);  // The disk's number and the attributes.
  entry.header_offset = directory.number(4);
  entry.name = text_of(directory.take(name_size));
  std::replace(entry.name.begin(), entry.name.end(), '\\', '/');  // Some Windows tools write these.
  read_zip64_field(directory.take(extra_size), entry);
  directory.take(comment_size);
  return entry;
}

}  // namespace

bool has_signature(Bytes file) {
  return text_of(file).starts_with(local_header) || text_of(file).starts_with(end_record);
}

std::vector<Entry> read_directory(Bytes file) {
  std::vector<Entry> entries;
  // Entries that overlap would let a small file be read as a huge one.
  uint64_t unclaimed = file.size();
  for (Cursor directory(find_directory(file)); !directory.at_end();) {
    Entry entry = read_entry(directory);
    check_sound(entry.stored_size <= unclaimed);
    unclaimed -= entry.stored_size;
    if (!entry.name.ends_with('/')) entries.push_back(std::move(entry));
  }
  return entries;
}

Bytes stored_bytes(Bytes file, const Entry& entry) {
  Cursor header(file, entry.header_offset);
  header.expect(local_header);
  header.take(22);  // What the directory already said, or zeros.
  const uint64_t name_size = header.number(2);
  header.take(name_size + header.number(2));
  return header.take(entry.stored_size);
}

}  // namespace taper::zip
