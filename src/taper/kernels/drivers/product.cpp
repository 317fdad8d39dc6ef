#include "taper/kernels/drivers/product.h"

#include <cstring>

#include "taper/kernels/drivers/arithmetic.h"

namespace taper::kernels {
namespace {

// A patch of sums this size fits the vector registers of any CPU.
constexpr int patch_rows = 4;
constexpr int patch_columns = 8;

template <class T>
using Tile = T[tile_size][tile_size];

template <class T>
void add_patch(const Tile<T>& left, const Tile<T>& right, int64_t depth, int64_t row, int64_t column, Tile<T>& sums) {
  T patch[patch_rows][patch_columns] = {};
  for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 4
    for (int i = 0; i < patch_rows; ++i) {
#pragma GCC unroll 8
      for (int j = 0; j < patch_columns; ++j) {
        patch[i][j] = plus(patch[i][j], multiplied(left[row + i][k], right[k][column + j]));
      }
    }
  }
  for (int i = 0; i < patch_rows; ++i) {
    for (int j = 0; j < patch_columns; ++j) sums[row + i][column + j] = plus(sums[row + i][column + j], patch[i][j]);
  }
}

template <class T>
void multiply_block(const Product& product, const Block& block, Tile<T>& left, Tile<T>& right, Tile<T>& sums) {
  std::memset(sums, 0, ceil_div(block.rows, patch_rows) * patch_rows * sizeof(sums[0]));
  for (int64_t first = 0; first < product.depth; first += tile_size) {
    const int64_t depth = least(tile_size, product.depth - first);
    product.left.read({block.row, block.rows, first, depth}, {dtype_of<T>, left});
    product.right.read({first, depth, block.column, block.columns}, {dtype_of<T>, right});
    for (int64_t row = 0; row < block.rows; row += patch_rows) {
      for (int64_t column = 0; column < block.columns; column += patch_columns) {
        add_patch<T>(left, right, depth, row, column, sums);
      }
    }
  }
}

template <class T>
Status multiply_as(const Product& product, const View& out, Scratch scratch) {
  TAPER_ASSIGN(Tile<T> * tiles, scratch.take<Tile<T>>(3));
  Tile<T>& addend = tiles[0];
  Tile<T>& sums = tiles[2];
  // Patches reach past a ragged block. What they compute there is dropped, but it should not be slow subnormals.
  std::memset(tiles, 0, 2 * sizeof(Tile<T>));
  const T alpha = load<T>(product.alpha.view(), 0);
  const T beta = product.addend != nullptr ? load<T>(product.beta.view(), 0) : 0;
  for (int64_t row = 0; row < out.shape[0]; row += tile_size) {
    for (int64_t column = 0; column < out.shape[1]; column += tile_size) {
      const Block block{row, least(tile_size, out.shape[0] - row), column, least(tile_size, out.shape[1] - column)};
      multiply_block<T>(product, block, tiles[0], tiles[1], sums);
      // As in PyTorch, a beta of zero ignores even NaN in the addend.
      if (beta != 0) product.addend->read(block, {dtype_of<T>, addend});
      for (int64_t i = 0; i < block.rows; ++i) {
        for (int64_t j = 0; j < block.columns; ++j) {
          sums[i][j] = plus<T>(multiplied(alpha, sums[i][j]), beta != 0 ? multiplied(beta, addend[i][j]) : 0);
        }
      }
      Matrix(out).write(block, {dtype_of<T>, sums});
    }
  }
  return {};
}

}  // namespace

void Matrix::exchange(const Block& block, Run tile, bool reading) const {
  const Run corner = first_.from(block.row * row_stride_ + block.column * column_stride_);
  // Follow whichever way is contiguous in memory.
  const bool by_column = row_stride_ == 1 && column_stride_ > 1;
  for (int64_t line = 0; line < (by_column ? block.columns : block.rows); ++line) {
    const Run stored(corner.dtype, corner.from(line * (by_column ? column_stride_ : row_stride_)).data,
                     by_column ? 1 : column_stride_);
    const Run tiled(tile.dtype, tile.from(by_column ? line : line * tile_size).data, by_column ? tile_size : 1);
    transfer(reading ? stored : tiled, reading ? tiled : stored, by_column ? block.rows : block.columns);
  }
}

Status multiply(const Product& product, const View& out, Scratch scratch) {
  if (out.numel() == 0) return {};
  if (out.dtype == DType::f64) return multiply_as<double>(product, out, scratch);
  return is_float(out.dtype) ? multiply_as<float>(product, out, scratch) : multiply_as<int64_t>(product, out, scratch);
}

}  // namespace taper::kernels
