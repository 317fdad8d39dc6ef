#pragma once

#include <cstdint>
#include <optional>

#include "taper/base/dtype.h"
#include "taper/base/shape.h"

namespace taper::cpu {

/// A place in one of a plan's buffers, whose addresses are known only during a call. The default is a null pointer.
struct Ref {
  uint32_t buffer = 0;
  int64_t byte_offset = 0;

  explicit operator bool() const { return buffer != 0; }
};

/// A permutation of axes. As a layout, it lists them from the outermost in memory to the innermost.
using Order = Shape;
constexpr Order channels_last{0, 2, 3, 1};

Order row_major(int rank);
Order inverse(const Order& order);
/// `order` with `axis` moved to the end.
Order with_innermost(const Order& order, int64_t axis);
Shape permuted(const Shape& shape, const Order& order);

/// Where a tensor's elements are. Strides count elements. Deriving one view from another moves no data.
struct View {
  Ref start;
  DType dtype = DType::f32;
  Shape shape;
  Shape strides;

  /// False for an optional input that was left out.
  explicit operator bool() const { return static_cast<bool>(start); }
  int rank() const { return shape.rank(); }

  /// Whether the elements are adjacent and row-major.
  bool is_dense() const;
  /// Whether the elements along the last axis are adjacent.
  bool has_dense_rows() const;
  bool is_broadcast() const;
  /// From the first element to the end of the last.
  size_t span_bytes() const;
  /// The layout nearest to this view's.
  Order order() const;

  View permuted(const Order& order) const;
  View sliced(int axis, int64_t first, int64_t length, int64_t step = 1) const;
  View broadcast_to(const Shape& target) const;
  /// Nothing if no strides describe the elements under that shape.
  std::optional<View> reshaped(const Shape& target) const;
};

/// Turns a row-major position along some axes into an offset.
class Indexer {
 public:
  Indexer() = default;
  Indexer(const Shape& sizes, const Shape& strides);
  /// Along the axes [first, last) of `view`.
  Indexer(const View& view, int first, int last);

  int64_t count() const { return sizes_.numel(); }
  /// The distance between neighbours, if it is always the same.
  std::optional<int64_t> stride() const;
  int64_t operator[](int64_t position) const;
  /// The offsets of `count` positions from `first` on.
  void fill(int64_t first, int64_t count, int64_t* offsets) const;

 private:
  // Axes of one element are dropped, and neighbours that one stride describes are merged.
  Shape sizes_;
  Shape strides_;
};

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

/// `count` items in `parts` ranges whose sizes differ by at most one, the larger first.
struct Split {
  int64_t count = 0;
  int64_t parts = 1;

  /// Into the fewest parts, and at least one, of at most `size` items.
  static Split at_most(int64_t count, int64_t size) { return {count, count > size ? divide_up(count, size) : 1}; }

  int64_t largest() const { return divide_up(count, parts); }
  int64_t start(int64_t part) const { return part * (count / parts) + (part < count % parts ? part : count % parts); }
  Range operator[](int64_t part) const { return {start(part), start(part + 1)}; }
};

}  // namespace taper::cpu
