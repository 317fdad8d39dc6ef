#pragma once

// The blob of the Cortex-M back end: a Header, the Steps, and then the constants that they refer to. It is run where it
// lies, so it takes no RAM. Every field is a little-endian 32-bit word.

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "taper/base/bytes.h"
#include "taper/base/status.h"

namespace taper::backends::cortex_m {

constexpr std::string_view backend_id = "TaperCortexMBackend";
constexpr std::array<char, 4> blob_magic{'T', 'P', 'C', 'M'};
constexpr uint32_t blob_version = 1;
/// Of the blob, and of each constant in it.
constexpr size_t blob_alignment = 4;

constexpr int max_axes = 6;
/// With fewer axes than that, the first sizes are 1.
using PerAxis = std::array<int32_t, max_axes>;

struct Header {
  std::array<char, 4> magic;
  uint32_t version;
  /// The call's first arguments, which are only read. A workspace may follow them, and then the outputs.
  uint32_t inputs;
  uint32_t arguments;
  uint32_t steps;
};

/// Some bytes of one of the call's arguments, or of the blob.
struct Place {
  static constexpr uint32_t in_blob = UINT32_MAX;

  uint32_t argument = in_blob;
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

/// The numbers are part of the format.
enum class KernelId : uint32_t {
  quantize,
  dequantize,
  linear,
  convolution,
  depthwise,
  max_pool,
  average_pool,
  add,
  multiply,
  table,
  softmax,
  copy,
};

/// What a tracer is told of a step.
struct Provenance {
  static constexpr uint32_t none = UINT32_MAX;

  /// The operator's debug id, and that of a clamp which it applies.
  std::array<uint32_t, 2> nodes{none, none};
  /// The int8 value that is complete after the step, and where its elements are.
  uint32_t value = none;
  Place place;
  int32_t rank = 0;
  PerAxis sizes{}, strides{};
};

struct Step {
  KernelId kernel;
  /// One of the structures of parameters.h, and its tables. Always in the blob.
  Place parameters;
  std::array<Place, 2> inputs;
  Place result, scratch;
  Provenance provenance;
};

/// A blob whose places in itself are sound, and that writes only to what may be written.
struct Blob {
  static Result<Blob> read(Bytes bytes);

  const Header& header() const { return *reinterpret_cast<const Header*>(bytes.data()); }
  std::span<const Step> steps() const { return {reinterpret_cast<const Step*>(&header() + 1), header().steps}; }

  Bytes bytes;
};

/// Whether `place` lies in something of that size.
constexpr bool lies_within(const Place& place, size_t bytes) {
  return place.offset <= bytes && place.bytes <= bytes - place.offset;
}

/// Whether a view with these sizes and strides has elements, and all of them within `bytes`.
bool view_fits(const PerAxis& sizes, const PerAxis& strides, uint32_t bytes);

}  // namespace taper::backends::cortex_m
