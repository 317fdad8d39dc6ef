#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "taper/base/bytes.h"

/// The bytes around the FlatBuffer of a .pte, .ptd or .bpte file, and the names that mean something inside it.
namespace taper::pte {

enum class Format : uint8_t { other, program, data, bundle };

Format format_of(Bytes file);

/// Every FlatBuffer starts with its root's offset and these four letters.
constexpr size_t identifier_offset = 4;
constexpr std::string_view program_identifier = "ET12";
constexpr std::string_view data_identifier = "FT01";
constexpr std::string_view bundle_identifier = "BP08";

/// A header that locates the segments comes next.
constexpr size_t header_offset = 8;

/// A program without segments may leave this out, and older ones end it before `segment_bytes`.
struct ProgramHeader {
  static constexpr std::string_view expected_magic = "eh00";
  char magic[4];
  uint32_t length;
  uint64_t flatbuffer_end;
  uint64_t segment_base;
  uint64_t segment_bytes;
};

struct DataHeader {
  static constexpr std::string_view expected_magic = "FH01";
  char magic[4];
  uint32_t length;
  uint64_t flatbuffer_offset;
  uint64_t flatbuffer_bytes;
  uint64_t segment_base;
  uint64_t segment_bytes;
};

/// The planned memory of a method's own tensors.
constexpr uint32_t arena_memory_id = 1;
/// The planned memory of mutable buffers. Methods share it when they all give it the same size.
constexpr uint32_t state_memory_id = 2;

/// The named data that holds what the inspector needs.
constexpr std::string_view debug_key = "taper.debug";
/// The named data that holds Taper's signatures, and that FlatBuffer's identifier and version.
constexpr std::string_view signature_key = "taper.signature";
constexpr std::string_view signature_identifier = "TPSG";
constexpr uint32_t signature_version = 1;
/// In a signature, the node of an instruction that only does the bookkeeping.
constexpr uint32_t no_node = UINT32_MAX;

/// Gives a tensor's elements another shape without moving them. The runtime does this itself.
constexpr std::string_view view_operator = "executorch_prim::et_view.default";

}  // namespace taper::pte
