#pragma once

#include <array>
#include <span>
#include <vector>

#include "taper/cpu/fusion.h"
#include "taper/cpu/simd/kernels.h"
#include "taper/cpu/view.h"

namespace taper::cpu {

/// Puts the axes of views of one shape in the first view's memory order, and merges those that all of them can. At
/// least two axes remain.
void merge_axes(std::span<View> views);

/// Walks several views of one shape together, in blocks of their last two axes that fit the level 1 cache.
class Blocks {
 public:
  /// A result, the two inputs of a chain's head, and one more for each node of its tail.
  static constexpr size_t max_views = 3 + max_tail;
  using Offsets = std::array<int64_t, max_views>;

  explicit Blocks(std::span<const View> views, int64_t max_columns = INT64_MAX);

  int64_t count() const { return count_; }
  int64_t elements_each() const;
  int64_t row_stride(size_t view) const { return walks_[view].row_stride; }
  int64_t column_stride(size_t view) const { return walks_[view].column_stride; }

  /// The extent of a block, and where it starts in each view.
  Extent locate(int64_t block, Offsets& offsets) const;

 private:
  struct Walk {
    Indexer outer;
    int64_t row_stride;
    int64_t column_stride;
  };

  std::vector<Walk> walks_;
  Split rows_;
  Split columns_;
  int64_t width_;
  int64_t count_;
};

}  // namespace taper::cpu
