#include "taper/formats/zip/reader.h"

#include <libdeflate.h>
#include <minizip/unzip.h>

#include <algorithm>
#include <cstring>

#include "taper/support/error.h"

namespace taper::zip {
namespace {

constexpr uint16_t stored = 0;
constexpr uint16_t deflated = 8;
constexpr uint64_t best_deflate_ratio = 1032;

/// What minizip reads in place of a file.
struct MemoryStream {
  Bytes bytes;
  uint64_t position = 0;

  static MemoryStream& at(void* stream) { return *static_cast<MemoryStream*>(stream); }

  static uLong read(void* /*opaque*/, void* stream, void* buffer, uLong wanted) {
    MemoryStream& self = at(stream);
    const size_t count = std::min<uint64_t>(wanted, self.bytes.size() - self.position);
    std::copy_n(self.bytes.data() + self.position, count, static_cast<std::byte*>(buffer));
    self.position += count;
    return count;
  }

  static long seek(void* /*opaque*/, void* stream, ZPOS64_T offset, int origin) {
    MemoryStream& self = at(stream);
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += self.position;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += self.bytes.size();
    if (offset > self.bytes.size()) return -1;
    self.position = offset;
    return 0;
  }

  unzFile open() {
    zlib_filefunc64_def functions{
        .zopen64_file = [](void* opaque, const void*, int) { return opaque; },
        .zread_file = read,
        .ztell64_file = [](void*, void* stream) -> ZPOS64_T { return at(stream).position; },
        .zseek64_file = seek,
        .zclose_file = [](void*, void*) { return 0; },
        .zerror_file = [](void*, void*) { return 1; },  // Asked only after a short read, which is always an error.
        .opaque = this,
    };
    return unzOpen2_64("", &functions);
  }
};

SharedBytes inflate(const SharedBytes& packed, const Entry& entry) {
  require(entry.size / best_deflate_ratio <= entry.stored_size, "the entry {} is damaged: its sizes disagree",
          entry.name);
  HostTensor contents = HostTensor::allocate(DType::u8, {static_cast<int64_t>(entry.size)});
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  const auto result = libdeflate_deflate_decompress(decompressor.get(), packed.bytes.data(), packed.bytes.size(),
                                                    contents.mutable_data(), entry.size, nullptr);
  require(result == LIBDEFLATE_SUCCESS, "the entry {} is damaged: it does not decompress", entry.name);
  packed.done_reading();
  return SharedBytes::of(contents);
}

uint32_t crc_of(const SharedBytes& contents) {
  constexpr size_t step = size_t{4} << 20;
  uint32_t crc = 0;
  for (size_t offset = 0; offset < contents.bytes.size(); offset += step) {
    const SharedBytes part = contents.slice(offset, std::min(step, contents.bytes.size() - offset));
    crc = libdeflate_crc32(crc, part.bytes.data(), part.bytes.size());
    part.done_reading();
  }
  return crc;
}

}  // namespace

/// The part of the work that minizip does: where each entry is.
class Reader::Directory {
 public:
  explicit Directory(Bytes file) : stream_{file}, zip_(stream_.open(), unzClose) {
    require(zip_, "the zip directory at the end of the file is missing; the file is cut short or damaged");
  }

  std::vector<Entry> list() {
    unz_global_info64 whole{};
    check_read(unzGetGlobalInfo64(zip_.get(), &whole));
    std::vector<Entry> entries;
    for (uint64_t i = 0; i < whole.number_entry; ++i) {
      check_read(i == 0 ? unzGoToFirstFile(zip_.get()) : unzGoToNextFile(zip_.get()));
      Entry entry = current();
      if (!entry.name.ends_with('/')) entries.push_back(std::move(entry));
    }
    return entries;
  }

  uint64_t data_offset(const Entry& entry) {
    constexpr int raw = 1;
    const bool opened = unzSetOffset64(zip_.get(), entry.directory_offset) == UNZ_OK &&
                        unzOpenCurrentFile2(zip_.get(), nullptr, nullptr, raw) == UNZ_OK;
    require(opened, "the entry {} is damaged: its header does not match the zip directory", entry.name);
    const uint64_t offset = unzGetCurrentFileZStreamPos64(zip_.get());
    unzCloseCurrentFile(zip_.get());
    return offset;
  }

 private:
  static void check_read(int code) { require(code == UNZ_OK, "the zip directory is damaged"); }

  Entry current() {
    unz_file_info64 info{};
    check_read(unzGetCurrentFileInfo64(zip_.get(), &info, nullptr, 0, nullptr, 0, nullptr, 0));
    std::string name(info.size_filename, '\0');
    check_read(unzGetCurrentFileInfo64(zip_.get(), nullptr, name.data(), name.size(), nullptr, 0, nullptr, 0));
    std::replace(name.begin(), name.end(), '\\', '/');  // Some Windows tools write these.
    return {.name = std::move(name),
            .size = info.uncompressed_size,
            .stored_size = info.compressed_size,
            .crc = static_cast<uint32_t>(info.crc),
            .method = static_cast<uint16_t>(info.compression_method),
            .encrypted = (info.flag & 1U) != 0,
            .directory_offset = unzGetOffset64(zip_.get())};
  }

  MemoryStream stream_;
  std::unique_ptr<void, int (*)(unzFile)> zip_;
};

bool has_signature(Bytes file) { return text_of(file).starts_with("PK\3\4") || text_of(file).starts_with("PK\5\6"); }

Reader::Reader(SharedBytes file)
    : file_(std::move(file)), directory_(std::make_unique<Directory>(file_.bytes)), entries_(directory_->list()) {
  for (size_t i = 0; i < entries_.size(); ++i) index_[entries_[i].name] = i;
}

Reader::~Reader() = default;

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
  const uint64_t offset = directory_->data_offset(entry);
  const size_t file_size = file_.bytes.size();
  require(offset <= file_size && entry.stored_size <= file_size - offset,
          "the entry {} is damaged: it reaches past the end of the file", entry.name);
  const SharedBytes packed = file_.slice(offset, entry.stored_size);
  SharedBytes contents = entry.method == stored ? packed : inflate(packed, entry);
  require(entry.crc == 0 || crc_of(contents) == entry.crc,
          "the entry {} is damaged: its CRC does not match; copy or save the file again", entry.name);
  return contents;
}

SharedBytes Reader::read(std::string_view name) const {
  const Entry* entry = find(name);
  require(entry, "the entry {} is missing", name);
  return read(*entry);
}

}  // namespace taper::zip
