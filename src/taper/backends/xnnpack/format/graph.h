#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "taper/support/shared_bytes.h"
#include "taper/wire/xnnpack_blob_generated.h"

/// An XNNPACK graph in memory. Tensors are row-major and images are [N, H, W, C].
namespace taper::backends::xnnpack {

using wire::Datatype;
using wire::Op;

constexpr std::string_view backend_id = "XnnpackBackend";
constexpr size_t max_axes = 6;

/// An index into `Graph::values`.
using Id = uint32_t;
constexpr Id no_id = UINT32_MAX;
using Sizes = std::vector<uint32_t>;

/// How elements stand for numbers.
struct Encoding {
  Datatype type = Datatype::fp32;
  /// One for a tensor, one for each index along `axis`, or one for each `group_size` elements.
  std::vector<float> scales;
  int32_t zero_point = 0;
  /// For qdint8, how many of the last axes share a scale.
  int32_t axis = 0;
  int32_t group_size = 0;

  bool is_per_tensor() const { return type >= Datatype::qint8 && type <= Datatype::qint32; }
  bool is_per_channel() const { return type >= Datatype::qcint8 && type <= Datatype::qcint4; }
  bool operator==(const Encoding&) const = default;
};

struct Value {
  Encoding encoding;
  /// Exact for a constant. Other sizes follow from the inputs of each call.
  Sizes dims;
  std::optional<SharedBytes> data;
};

/// Along the height, then the width.
using Pair = std::array<uint32_t, 2>;

struct Window {
  Pair size{}, stride{1, 1}, dilation{1, 1}, pad_before{}, pad_after{};
  /// What a transposed convolution adds after its result.
  Pair extra{};
  uint32_t groups = 1, group_inputs = 0, group_outputs = 0;
};

/// Of a fully connected node or a matrix product: the second operand has its last two axes swapped.
constexpr uint32_t flag_transposed = 0x1;
constexpr uint32_t flag_align_corners = 0x8;
constexpr uint32_t flag_keep_axes = 0x40;

struct Node {
  Op op{};
  /// A missing bias is `no_id`.
  std::vector<Id> inputs;
  /// The permutation, the new shape or image size, the padding before, the slice's offsets, or the one axis to join.
  Sizes list;
  /// The padding after, or the slice's sizes.
  Sizes second_list;
  /// The slope, the alpha or the padding's value.
  float parameter = 0;
  uint32_t flags = 0;
  Window window;
  /// The result is clamped to these, if `takes_bounds(op)`.
  float low = -INFINITY, high = INFINITY;
  Id output = no_id;
  /// The second result of `argmax_pooling`.
  Id indices = no_id;
  uint32_t debug_id = 0;

  bool has_bounds() const { return low != -INFINITY || high != INFINITY; }
};

/// A call's arguments are the inputs, then the outputs. Each node comes after those that compute its operands.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<Id> inputs, outputs;
};

/// Whether the runtime applies a node's bounds. It ignores those of other operators.
bool takes_bounds(Op op);
/// The concatenations of two to five tensors.
constexpr std::array<Op, 4> concatenations{Op::concatenate2, Op::concatenate3, Op::concatenate4, Op::concatenate5};

Shape shape_of(const Value& value);
/// The bits of one element, or 0 for a type that no constant has.
int bits_of(Datatype type);
/// The dtype of a tensor of such elements, if there is one.
std::optional<DType> dtype_of(Datatype type);
/// The numbers that a constant stands for, in float32.
HostTensor decoded(const Value& constant);

}  // namespace taper::backends::xnnpack
