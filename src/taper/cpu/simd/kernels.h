#pragma once

#include <cstdint>

#include "taper/cpu/functions.h"

// The interface of the micro-kernels. Sizes, strides and offsets count elements.
//
// Files that are compiled for a wider instruction set include this one, so it must hold no code, not even a default
// member initialiser: the linker could hand their copy of it to a CPU that cannot run it.
namespace taper::cpu {

struct Extent {
  int64_t rows;
  int64_t columns;
};

/// Rows of adjacent floats.
template <class T>
struct Rows {
  T* data;
  int64_t stride;
};
using Source = Rows<const float>;
using Target = Rows<float>;

/// Rows that start at `data + offsets[row]`, or are `stride` apart if there are no offsets.
template <class T>
struct ScatteredRows {
  T* data;
  int64_t stride;
  const int64_t* offsets;
};

/// Rows that may be broadcast: either stride may be 0, and the column stride is at most 1.
struct Operand {
  const float* data;
  int64_t row_stride;
  int64_t column_stride;
};

/// Bounds that a kernel applies just before it stores.
struct Clamp {
  bool active;
  float low;
  float high;
};

/// Memory that the next call will read.
struct Prefetch {
  uintptr_t address;
  int64_t bytes;
};

/// c = clamp(start + a * panel + addend), where `start` is c, the bias or zero.
///
/// Element (m, k) of `a` is `columns[k]` past the start of row m. With the right offsets, an image is thus read as the
/// matrix of its patches, in any layout and with any stride or dilation.
struct GemmArgs {
  Extent extent;  ///< Of c. Its columns fit one panel.
  int64_t depth;
  ScatteredRows<const float> a;
  const int64_t* a_columns;
  const float* panel;  ///< `depth` rows, each of c's columns rounded up to whole vectors.
  ScatteredRows<float> c;
  bool accumulate;
  const float* bias;  ///< May be null.
  Source addend;      ///< Its data may be null.
  Clamp clamp;
  Prefetch prefetch;
};

/// A depthwise convolution of one panel of channels. The input is already padded, and holds whole vectors.
///
/// A window is a list of runs of `run_length` taps. Taps are `tap_stride` apart, and the windows of neighbouring
/// outputs `step` taps apart.
struct DepthwiseArgs {
  Extent pixels;
  int64_t channels;
  Source input;  ///< One row for each row of output.
  int64_t tap_stride;
  int64_t runs;
  const int64_t* run_offsets;
  const float* panel;  ///< A row for each tap.
  const float* bias;   ///< May be null.
  Target output;
  int64_t output_pixel_stride;
  Clamp clamp;
};

/// A depthwise kernel that keeps one run of weights in registers.
struct DepthwiseKernel {
  int64_t run_length;
  int64_t step;
  void (*run)(const DepthwiseArgs& args);
};
constexpr int depthwise_kernel_count = 6;

/// Winograd's F(4x4, 3x3) turns a patch of 6x6 pixels into a tile of 4x4.
constexpr int winograd_patch = 6;
constexpr int winograd_tile = 4;
/// On words, it subtracts this from each byte, and is then exact for so many channels: 9 * 128 * 128 * 227 < 2^25.
constexpr int winograd_byte_centre = 128;
constexpr int winograd_exact_channels = 227;

struct WinogradKernels {
  /// Transforms the 36 pixels of a patch into 36 rows of whole vectors.
  void (*input)(const float* const* pixels, int64_t channels, Target output);
  /// Transforms a panel with nine rows for each of `extent.rows` channels into the six panels of one row of the patch.
  void (*weights)(int patch_row, Extent extent, const float* panel, Target output);
  /// Transforms 36 rows of whole vectors into the 16 pixels of a tile, skipping null pixels. `addends` may be null.
  /// Returns whether the convolution came out finite.
  bool (*output)(Source input, int64_t channels, const float* bias, const float* const* addends, Clamp clamp,
                 float* const* pixels);
};

/// One window of a channels-last image.
template <class T>
struct PoolArgs {
  Extent window;
  int64_t channels;
  Rows<const T> input;
  int64_t column_stride;
  float divisor;  ///< Of an average.
  T* output;
};

/// An output pixel as a mix of two input pixels.
struct Blend {
  int64_t offsets[2];
  float weights[2];
};

struct NormArgs {
  Extent extent;
  Source input;
  Target output;
  bool centered;
  float epsilon;
  const float* weight;  ///< May be null.
  const float* bias;    ///< May be null.
};

/// One block of keys in a softmax that never sees a whole row. Scores become weights relative to the running maximum,
/// and the sums and results so far are rescaled when that maximum moves.
struct AttentionArgs {
  Extent extent;  ///< Queries by keys.
  Target scores;
  Source mask;      ///< Added to the scores. Its data may be null.
  int64_t visible;  ///< Query q sees no more than the first `visible + q` keys.
  float* maxima;
  float* sums;
  Target results;  ///< Its data is null for the first block.
  int64_t result_columns;
};

/// Kernels read int8 as uint8 with the top bit flipped, which adds 128. This is 0x80 for int8, and 0 for uint8.
using Flip = uint8_t;

/// byte = clamp(round(x * inverse_scale), low, high) + zero_point
struct Rounding {
  float inverse_scale;
  float low;
  float high;
  int32_t zero_point;
};

/// The parameters of a row that was quantized at run time, to int8.
struct RowRange {
  float scale;
  int32_t zero_point;
};

/// Turns the sums of an integer product into y = clamp(sum * scale * scales[column] + bias[column] * bias_scale).
struct RescaleArgs {
  enum class Sums : uint8_t {
    floats,
    integers,
    /// Integers over rows that each have a RowRange. Its zero point and its scale are still to be applied.
    dynamic,
  };
  enum class Result : uint8_t {
    floats,
    rounded_floats,
    /// Rounded, plus the zero point.
    bytes,
  };

  Extent extent;
  Sums kind;
  Source sums;
  const RowRange* rows;
  /// What the words of those rows add to their int8.
  int32_t row_shift;
  /// For dynamic sums: minus the sum of each column's weights, as int32.
  const float* offsets;
  float scale;
  const float* scales;  ///< May be null.
  const float* bias;    ///< May be null.
  float bias_scale;
  float low;
  float high;
  Result result;
  int32_t zero_point;
  /// The stride counts elements of the result.
  Rows<void> output;
};

/// Weights of 4 bits come in panels one vector wide, and in chunks of this depth. A chunk is four vectors of weights
/// plus 8, and one of scales. Byte j of a lane of vector v holds depth 8v + j in its low half, and 8v + 4 + j in its
/// high. After the chunks comes a vector with the sum of each column's dequantized weights.
constexpr int int4_chunk = 32;
constexpr int int4_chunk_vectors = 5;

/// c = a * panel + bias, where `a` is either floats, or int8 with a range for each row.
struct Int4Args {
  Extent extent;  ///< Of c.
  int64_t chunks;
  Source floats;
  Rows<const int8_t> bytes;
  const RowRange* ranges;
  /// For each row and chunk of `bytes`, their sum.
  const int32_t* chunk_sums;
  const float* panel;
  const float* bias;  ///< May be null.
  Target c;
};

/// The kernels that depend on which integer dot product the CPU has. All give the same bits.
struct DotKernels {
  /// How many activations or weights share a word of 32 bits: two of 16 bits, or four of 8.
  int64_t word_depth;
  /// How many words of depth are adjacent, in a row of activations and for a column of a panel. Depths are multiples.
  int64_t run_words;
  /// 0x80 if words hold activations as signed bytes, which subtracts 128, and otherwise 0.
  Flip word_flip;
  /// Makes words of activations that are unsigned after `flip`. `extent` counts bytes, and its rows are whole words.
  void (*widen)(Extent extent, Rows<const uint8_t> input, Flip flip, Target output);
  /// The float kernel's twin, where each float stands for a word and c is int32. It has no addend and no clamp.
  void (*gemm)(const GemmArgs& args);
  void (*int4_by_bytes)(const Int4Args& args);
};

/// Every micro-kernel of one instruction set.
struct Kernels {
  const char* name;
  int64_t lanes;
  /// The vectors in a row of the panel that `gemm` runs best on, and in the widest that it takes.
  int64_t best_panel_vectors;
  int64_t most_panel_vectors;

  void (*gemm)(const GemmArgs& args);
  /// The last has runs of one tap, and so serves any window.
  DepthwiseKernel depthwise[depthwise_kernel_count];
  WinogradKernels winograd;
  /// For words of two 16-bit numbers. Its results are int32, and are not clamped.
  WinogradKernels winograd_of_pairs;

  void (*unary)(UnaryKind kind, float a, float b, Extent extent, Source input, Target output);
  void (*binary)(BinaryKind kind, Extent extent, Operand x, Operand y, Target output);
  /// `extent` is the input's.
  void (*transpose)(Extent extent, Source input, Target output);
  void (*copy)(Extent extent, Source input, Target output);

  void (*max_pool)(const PoolArgs<float>& args);
  void (*average_pool)(const PoolArgs<float>& args);
  /// Writes `extent.rows` adjacent pixels of `extent.columns` channels.
  void (*blend)(Extent extent, const Blend* blends, const float* input, float* output);

  /// Writes one result for each row, or for each column.
  void (*reduce_rows)(Reduction kind, Extent extent, Source input, float* output);
  void (*reduce_columns)(Reduction kind, Extent extent, Source input, float* output);
  void (*normalize)(const NormArgs& args);
  void (*softmax)(bool logarithm, Extent extent, Source input, Target output);
  void (*attention_weights)(const AttentionArgs& args);

  void (*quantize)(Extent extent, Source input, Rounding rounding, Rows<uint8_t> output);
  /// (byte ^ flip) - zero_point, times the scale.
  void (*dequantize)(Extent extent, Rows<const uint8_t> input, Flip flip, int32_t zero_point, float scale,
                     Target output);
  void (*rescale)(const RescaleArgs& args);
  void (*max_pool_bytes)(const PoolArgs<uint8_t>& args, Flip flip);
  void (*int4_by_floats)(const Int4Args& args);
  DotKernels dot;
};

}  // namespace taper::cpu
