#pragma once

#include <cstdint>

#include "taper/base/limits.h"
#include "taper/base/status.h"

namespace taper::pte {

/// A FlatBuffer may refer to one long list or string from many places, so a reader that copies it for each could need
/// the square of the file's size. Such a reader counts its copies here.
class CopyBudget {
 public:
  explicit CopyBudget(uint64_t file_bytes) : left_(limits::megabyte + limits::copies_per_byte * file_bytes) {}

  /// Each of `parts` is a count of items, or points to a list or a string that may be absent.
  template <class... Parts>
  Status spend(Parts... parts) {
    const uint64_t count = (0 + ... + count_of(parts));
    TAPER_CHECK(count <= left_, invalid_program, "the file is damaged: it uses its contents more than ",
                limits::copies_per_byte, " times over");
    left_ -= count;
    return {};
  }

 private:
  static uint64_t count_of(uint64_t count) { return count; }
  template <class List>
  static uint64_t count_of(const List* list) {
    return list != nullptr ? list->size() : 0;
  }

  uint64_t left_;
};

}  // namespace taper::pte
