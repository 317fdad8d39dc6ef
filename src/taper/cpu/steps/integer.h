#pragma once

#include <optional>

#include "taper/cpu/steps/epilogue.h"
#include "taper/cpu/steps/panels.h"

// The parts of an integer product. Bytes are gathered into words of 32 bits along the depth, and from there on the
// layout, the tiling and the kernel's shape are those of a float product.
namespace taper::cpu {

/// Whether a convolution or a linear layer of these can sum in int32 without overflow.
bool has_integer_product(const Encoded& x, const Encoded& weight);

/// The zero point of bytes, as their words hold it.
int32_t word_zero_point(const Planner& planner, const Encoded& x);

/// Bytes [N, C, H, W] as a channels-last image of words. Each group of channels is rounded up to whole runs, and the
/// border holds the zero point.
View word_image(Planner& planner, const Encoded& image, int64_t groups, const Pair& before, const Pair& after);

/// Packs int8 weights [groups, columns, channels, taps...].
Panels pack_words(Planner& planner, const View& weights);
/// For each column of those weights, their sum times `-zero_point`, as int32.
Ref pack_offsets(Planner& planner, const View& weights, int32_t zero_point);

/// Turns the sums of an integer product into its result: scales, bias, the chain's tail, and its Quantize if it has
/// one.
class Rescaler {
 public:
  /// `job` is the product's. Its result is laid out in `order`, whose last axis gives the columns.
  Rescaler(const Job& job, const Order& order, RescaleArgs::Sums kind);
  /// For dynamic sums.
  void set_rows(Ref ranges, Ref offsets);

  DType dtype() const { return quantize_ ? quantize_->dtype : DType::f32; }

  /// `sums` start at that row and column, and may be overwritten. `result` is the whole dense matrix.
  void store(const Frame& frame, int64_t row, int64_t column, Extent extent, Target sums, Ref result) const;
  /// Turns `sums` into the quantized result less its zero point, as floats. The tail has only Unary nodes.
  void round_in_place(const Frame& frame, int64_t column, Extent extent, Target sums) const;

 private:
  bool rounds_at_once() const { return quantize_ && !epilogue_.has_rest(); }
  RescaleArgs arguments(const Frame& frame, int64_t row, int64_t column, Extent extent, Target sums) const;

  Epilogue epilogue_;
  std::optional<Quantize> quantize_;
  int64_t row_length_;
  Ref scales_;
  Ref bias_;
  Ref ranges_;
  Ref offsets_;
  /// What does not depend on the block.
  RescaleArgs fixed_{};
};

View lower_integer_linear(const Job& job);
View lower_int4_linear(const Job& job);

}  // namespace taper::cpu
