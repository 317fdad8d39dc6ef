#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "taper/ir/provenance.h"
#include "taper/support/shared_bytes.h"

namespace taper::inspect {

/// An output of the source node with this index.
struct OutputOf {
  /// Stands for a node whose outputs are the graph's inputs.
  static constexpr uint32_t inputs = UINT32_MAX;

  uint32_t node = 0;
  uint32_t output = 0;

  bool operator==(const OutputOf&) const = default;
};

/// The reals that a tensor with one scale can hold: (integer - zero_point) * scale, for integers from min to max.
struct Grid {
  double scale = 1;
  int32_t zero_point = 0, min = 0, max = 0;
};

/// How one compiled method relates to its source. It holds no weights and no folder names.
struct MethodDebug {
  struct Source {
    ir::SourceNode node;
    /// The source nodes whose outputs it reads.
    std::vector<uint32_t> reads;
    /// If compiling quantized its weights, how many steps reach their largest magnitude; otherwise 0.
    uint32_t weight_levels = 0;
    /// Why the target did not take it, or empty.
    std::string fallback;
    /// The program computes it in float16, whatever the source's dtype.
    bool in_half = false;
  };

  /// A node of the compiled graph, or of one of its partitions.
  struct Node {
    std::string op;
    std::vector<uint32_t> covers;
    /// Ids of values.
    std::vector<uint32_t> results;
    int32_t partition = -1;
  };

  struct Value {
    /// "float32[1, s0]"
    std::string type;
    /// It has the elements of each of these in row-major order, though perhaps in another shape.
    std::vector<OutputOf> origins;
    /// What its integers stand for, if it is quantized.
    std::optional<Grid> grid;
  };

  std::string name;
  std::string target;
  /// Of the types of the source's values.
  uint64_t types_hash = 0;
  /// In the order of the archive's tensor names.
  std::vector<uint32_t> weight_checksums;
  std::vector<Source> sources;
  /// The source outputs that compiling quantized.
  std::vector<std::pair<OutputOf, Grid>> quantized;
  /// By debug id.
  std::map<uint32_t, Node> nodes;
  std::map<uint32_t, Value> values;
  /// The back end of each partition.
  std::vector<std::string> partitions;

  /// Null for no id or an unknown one.
  const Node* find_node(std::optional<uint32_t> id) const;
};

HostTensor encode_debug_data(std::span<const MethodDebug> methods);
/// Every index in the result is in range. Throws an Error if the data is damaged.
std::vector<MethodDebug> decode_debug_data(Bytes data);

}  // namespace taper::inspect
