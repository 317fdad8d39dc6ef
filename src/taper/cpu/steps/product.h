#pragma once

#include <string_view>
#include <vector>

#include "taper/cpu/steps/integer.h"

namespace taper::cpu {

/// A view read as a batch of matrices: its leading axes number the matrices, the next the rows, and the rest the
/// columns.
struct Matrices {
  Matrices(const View& view, int batch_axes, int row_axes)
      : start(view.start),
        batches(view, 0, batch_axes),
        rows(view, batch_axes, batch_axes + row_axes),
        columns(view, batch_axes + row_axes, view.rank()) {}

  Ref start;
  Indexer batches;
  Indexer rows;
  Indexer columns;
};

/// epilogue(a * b + bias), for each of a batch. Linear layers, batched products and convolutions all come to this.
class Product {
 public:
  /// `b_batches` gives the number of b's matrix for each of a's. A Rescaler makes it an integer product, over words.
  Product(const Matrices& a, const Panels& b, const Indexer& b_batches, Ref bias,
          std::variant<Epilogue, Rescaler> ending);

  const PanelLayout& layout() const { return b_.layout; }
  /// One of these two is null.
  const Epilogue* epilogue() const { return std::get_if<Epilogue>(&ending_); }
  const Rescaler* rescaler() const { return std::get_if<Rescaler>(&ending_); }
  GemmKernel kernel(const Frame& frame) const {
    return rescaler() != nullptr ? frame.kernels.dot.gemm : frame.kernels.gemm;
  }
  int64_t batches() const { return a_.batches.count(); }
  int64_t rows() const { return a_.rows.count(); }
  uint64_t flops(const Kernels& kernels) const;

  /// What `multiply` needs for some rows, but for its `c`, `bias` and `addend`. `row_offsets` has room for those rows.
  GemmArgs arguments(const Frame& frame, int64_t batch, Range rows, int64_t* row_offsets) const;
  /// From that column on; null if there is none.
  const float* bias(const Frame& frame, int64_t column) const { return frame.element(bias_, column); }

 private:
  Matrices a_;
  /// Empty if a's columns are adjacent.
  std::vector<int64_t> a_columns_;
  Panels b_;
  Indexer b_batches_;
  Ref bias_;
  std::variant<Epilogue, Rescaler> ending_;
};

/// Adds the step that computes `product` into `c`, whose columns are adjacent. `c` is part of a dense matrix with rows
/// of `row_length`, and the bias and the epilogue go by the place in that.
void add_product(Planner& planner, std::string_view kernel, Product product, const Matrices& c, int64_t row_length);

/// Where `rows` of a matrix at `data` start. `offsets` has room for them, and is used unless they are evenly spaced.
template <class T>
ScatteredRows<T> locate_rows(T* data, const Indexer& indexer, Range rows, int64_t* offsets) {
  if (const std::optional<int64_t> stride = indexer.stride()) return {data + rows.begin * *stride, *stride, nullptr};
  indexer.fill(rows.begin, rows.size(), offsets);
  return {data, 0, offsets};
}

}  // namespace taper::cpu
