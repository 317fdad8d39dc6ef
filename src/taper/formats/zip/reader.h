#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "taper/support/shared_bytes.h"

namespace taper::zip {

struct Entry {
  std::string name;
  uint64_t size = 0;
  uint64_t stored_size = 0;
  /// Zero means none: torch can be told not to compute them.
  uint32_t crc = 0;
  uint16_t method = 0;
  bool encrypted = false;
  uint64_t directory_offset = 0;
};

/// Whether `file` begins as a zip file does. It may still be cut short.
bool has_signature(Bytes file);

/// A zip file in memory, which may itself be an entry of another. Failures throw Error.
class Reader {
 public:
  /// Reads the directory, and no entry.
  explicit Reader(SharedBytes file);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  /// The files, in the directory's order. Folders are left out.
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(std::string_view name) const;
  /// The folder, with its slash, that holds the entry `relative_name` and lies highest; "" for the top.
  std::optional<std::string> folder_with(std::string_view relative_name) const;

  /// The contents, with their CRC checked: in place if they are stored, and inflated if not.
  /// Checking leaves none of a mapped file's pages in memory.
  SharedBytes read(const Entry& entry) const;
  SharedBytes read(std::string_view name) const;

 private:
  class Directory;
  SharedBytes file_;
  std::unique_ptr<Directory> directory_;
  std::vector<Entry> entries_;
  std::map<std::string, size_t, std::less<>> index_;
};

}  // namespace taper::zip
