#pragma once

// The blob of ExecuTorch's NeutronBackend: a header, the microcode, the weights and the kernels, each padded with zeros
// to a multiple of `payload_alignment`. The header has one byte for each of these:
//
//     the count of the NPU's inputs, of its outputs, and of the delegate's inputs
//     for each NPU input, then output: whether it is channels-last
//     for each NPU input, then output: its place among the delegate's inputs, or outputs
//     the version

#include <array>
#include <string_view>

#include "taper/base/bytes.h"
#include "taper/base/status.h"

namespace taper::backends::neutron {

constexpr std::string_view backend_id = "NeutronBackend";
constexpr size_t payload_alignment = 16;

struct Payload {
  size_t input_arguments = 0;
  std::span<const uint8_t> input_places, output_places;
  bool has_channels_last_arguments = false;
  /// With their padding.
  Bytes microcode, weights, kernels;
  /// The sizes of the buffers that follow the outputs in a call: scratch, and from version 1 on, profile and debug.
  std::array<uint32_t, 3> work_bytes = {};
};

/// Checks the header against the microcode's own description of itself. The result points into `blob`.
Result<Payload> read_payload(Bytes blob);

}  // namespace taper::backends::neutron
