#pragma once

// The matrix product behind linear layers, convolutions and attention. It copies square tiles of its operands into
// scratch, in the type that it computes in, so one loop serves every dtype and layout.

#include <cstddef>
#include <cstdint>

#include "taper/kernels/drivers/arguments.h"

namespace taper::kernels {

constexpr int64_t tile_size = 64;
/// The scratch that `multiply` needs: a tile of each operand and one of sums.
constexpr size_t product_scratch_bytes = 3 * tile_size * tile_size * sizeof(double);
inline size_t product_scratch(EValue::List /*args*/) { return product_scratch_bytes; }

/// Part of a matrix, at most `tile_size` each way.
struct Block {
  int64_t row, rows, column, columns;
};

/// A matrix, which need not exist in memory.
class Factor {
 public:
  /// Writes a block to `tile`, whose rows are `tile_size` apart.
  virtual void read(const Block& block, Run tile) const = 0;

 protected:
  ~Factor() = default;
};

/// A matrix in memory.
class Matrix final : public Factor {
 public:
  Matrix(DType dtype, std::byte* data, int64_t row_stride, int64_t column_stride)
      : first_(dtype, data), row_stride_(row_stride), column_stride_(column_stride) {}
  /// Over a 2-d view.
  Matrix(const View& view) : Matrix(view.dtype, view.data, view.strides[0], view.strides[1]) {}

  void read(const Block& block, Run tile) const override { exchange(block, tile, true); }
  void write(const Block& block, Run tile) const { exchange(block, tile, false); }

 private:
  void exchange(const Block& block, Run tile, bool reading) const;

  Run first_;
  int64_t row_stride_;
  int64_t column_stride_;
};

/// `alpha * left @ right + beta * addend`, where `left` is [rows, depth] and `right` is [depth, columns].
struct Product {
  const Factor& left;
  const Factor& right;
  int64_t depth;
  const Factor* addend = nullptr;
  Scalar alpha = 1.0;
  Scalar beta = 1.0;
};

/// Writes the product to the 2-d `out`. Sums are float32 for float32 and half precision, else float64 or int64.
Status multiply(const Product& product, const View& out, Scratch scratch);

}  // namespace taper::kernels
