#pragma once

// The names in a model that Taper writes, by which a vendor's reports lead back to the graph.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace taper::onnx {

/// "input_0", "output_0": by position among the delegate's inputs, and among its outputs.
std::string input_name(size_t index);
std::string output_name(size_t index);

/// "n12_0_conv2d_3": the graph node's id, which of its ONNX nodes this is, and for people its source node.
std::string node_name(uint32_t node_id, size_t part, std::string_view source);
/// The id in such a name, whatever a vendor has appended to it. Nothing for any other name.
std::optional<uint32_t> node_id_in(std::string_view name);

}  // namespace taper::onnx
