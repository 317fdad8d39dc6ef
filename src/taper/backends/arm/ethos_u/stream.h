#pragma once

// The blob of ExecuTorch's Ethos-U delegate: named blocks, each with a header and padded to the alignment.

#include <cstdint>
#include <string_view>

#include "taper/runtime/delegate.h"

namespace taper::backends::ethos_u {

constexpr std::string_view backend_id = "EthosUBackend";
/// Of each block, and of all memory that the NPU is given.
constexpr size_t alignment = 16;

struct BlockHeader {
  char name[16];
  uint32_t length;
  /// If set, the block holds the key of named data, which has its contents.
  uint8_t is_external;
  uint8_t unused[11];
};

namespace block {
constexpr std::string_view first = "vela_bin_stream", commands = "cmd_data", weights = "weight_data",
                           scratch_size = "scratch_size", inputs = "inputs", outputs = "outputs",
                           last = "vela_end_stream";
}

/// The NPU's base addresses, in order.
enum Region : uint8_t { weights_region, scratch_region, fast_scratch_region, region_count };

/// Where the NPU reads an input or writes an output.
struct Placement {
  int32_t shape[6];
  int32_t element_size;
  int32_t offset;
  int32_t region;

  /// -1 unless that is a positive 32-bit number.
  int64_t bytes() const;
};

/// A count, and then that many placements.
class Placements {
 public:
  Placements() = default;
  static Result<Placements> read(Bytes block, uint32_t scratch_size);

  size_t size() const { return items_.size() / sizeof(Placement); }
  Placement operator[](size_t index) const;

 private:
  Bytes items_;
};

/// A blob, verified: every input and output lies inside the scratch memory.
struct Stream {
  Bytes commands, weights;
  uint32_t scratch_size = 0;
  Placements inputs, outputs;

  static Result<Stream> read(Bytes blob, const runtime::NamedData& named_data);
};

}  // namespace taper::backends::ethos_u
