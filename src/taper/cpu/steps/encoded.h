#pragma once

#include <variant>

#include "taper/cpu/planner.h"

namespace taper::cpu {

/// A value as it is stored. Dequantize and DynamicQuantize have no steps of their own: they leave their input's view
/// marked with the work still to do, and each user either has a kernel for that form or calls `decoded`.
struct Encoded : View {
  std::variant<std::monostate, Dequantize, DynamicQuantize> pending;
  /// A Dequantize's optional inputs.
  View scales;
  View zero_points;

  Encoded() = default;
  Encoded(const View& view) : View(view) {}

  /// The same encoding of other elements.
  Encoded over(const View& view) const;

  bool is_plain() const { return pending.index() == 0; }
  const Dequantize* dequantize() const { return std::get_if<Dequantize>(&pending); }
  const DynamicQuantize* dynamic() const { return std::get_if<DynamicQuantize>(&pending); }
  /// One byte for each value, with one scale and zero point for all.
  bool is_bytes() const;
  /// int8 with no zero point, and one scale for all or for each index along the first axis.
  bool is_channel_weights() const;
  /// A matrix of 4-bit values with no zero point, and a scale for each group of whole chunks in a row.
  bool is_int4_weights() const;

  // For bytes.
  Flip flip() const { return dtype == DType::i8 ? 0x80 : 0; }
  int32_t flipped_zero_point() const { return static_cast<int32_t>(dequantize()->zero_point) + flip(); }
};

inline bool is_byte_sized(const Quantize& op) { return size_of(op.dtype) == 1; }
/// For bytes.
Rounding rounding_of(const Quantize& op);
/// What `op` makes of one number.
int64_t level_of(const Quantize& op, float x);

/// A plain view of the value.
View decoded(Planner& planner, const Encoded& value);
View quantized(Planner& planner, const Quantize& op, const Encoded& value);

/// A matrix of int8 whose ranges were chosen at run time.
struct DynamicRows {
  View bytes;
  /// A RowRange for each row.
  Ref ranges;
};
/// `value` awaits a DynamicQuantize. Its last axis gives the columns.
DynamicRows quantize_rows(Planner& planner, const Encoded& value);

/// Both values of a byte that holds two.
inline std::array<int8_t, 2> unpack_int4(uint8_t byte, Dequantize::Packing packing) {
  const auto low = static_cast<int8_t>(byte % 16 - 8);
  const auto high = static_cast<int8_t>(byte / 16 - 8);
  return packing == Dequantize::Packing::low_half_first ? std::array{low, high} : std::array{high, low};
}

}  // namespace taper::cpu
