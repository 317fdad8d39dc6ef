#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "taper/formats/zip/directory.h"
#include "taper/support/shared_bytes.h"

namespace taper::zip {

/// A zip file in memory, which may itself be an entry of another. Failures throw Error.
class Reader {
 public:
  /// Reads the directory, and no entry.
  explicit Reader(SharedBytes file);

  /// The files, in the directory's order. Folders are left out.
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(std::string_view name) const;
  /// The folder, with its slash, that holds the entry `relative_name` and lies highest; "" for the top.
  std::optional<std::string> folder_with(std::string_view relative_name) const;

  /// The contents, with their CRC checked: in place if they are stored, and inflated if not.
  /// Checking leaves none of a mapped file's pages in memory.
  SharedBytes read(const Entry& entry) const;
  /// Refuses an entry of more than `limit` bytes before it reads any of it.
  SharedBytes read(std::string_view name, uint64_t limit = UINT64_MAX) const;

 private:
  SharedBytes file_;
  std::vector<Entry> entries_;
  std::map<std::string, size_t, std::less<>> index_;
};

}  // namespace taper::zip
