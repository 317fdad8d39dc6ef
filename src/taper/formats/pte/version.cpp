#include "taper/formats/pte/version.h"

#include <cstring>

#include "taper/formats/pte/framing.h"
#include "taper/formats/pte/wire_access.h"

namespace taper::pte {
namespace {

/// 0 if it lies outside.
template <class Number>
Number number_at(Bytes bytes, int64_t offset) {
  Number number = 0;
  if (offset >= 0 && static_cast<uint64_t>(offset) + sizeof(number) <= bytes.size())
    std::memcpy(&number, bytes.data() + offset, sizeof(number));
  return number;
}

}  // namespace

Status check_version(std::string_view what, uint32_t found, uint32_t newest) {
  TAPER_CHECK(found <= newest, unsupported, what, " has format version ", found,
              ", but this build reads up to version ", newest,
              "; use a newer Taper, or compile the model again with this one");
  return {};
}

Status check_flatbuffer_version(std::string_view what, Bytes flatbuffer, std::string_view identifier, uint32_t newest) {
  // A table's list of fields starts with its own size and the table's.
  constexpr uint16_t first_field = 2 * sizeof(uint16_t);
  if (!has_magic(flatbuffer, identifier_offset, identifier)) return {};
  const int64_t root = number_at<uint32_t>(flatbuffer, 0), fields = root - number_at<int32_t>(flatbuffer, root);
  const int64_t place = number_at<uint16_t>(flatbuffer, fields + first_field);
  if (root % sizeof(uint32_t) != 0 || number_at<uint16_t>(flatbuffer, fields) <= first_field || place == 0) return {};
  return check_version(what, number_at<uint32_t>(flatbuffer, root + place), newest);
}

}  // namespace taper::pte
