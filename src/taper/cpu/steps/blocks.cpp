#include "taper/cpu/steps/blocks.h"

#include <algorithm>

namespace taper::cpu {
namespace {

constexpr int64_t block_elements = 4096;
/// Blocks start on a cache line, and on a whole vector.
constexpr int64_t column_unit = 16;

}  // namespace

void merge_axes(std::span<View> views) {
  std::vector<View> merged;
  for (const View& view : views) merged.push_back({view.start, view.dtype, {1, 1}, {0, 1}});
  int rank = 0;
  for (int64_t axis : views[0].order()) {
    const int64_t size = views[0].shape[axis];
    if (size == 1) continue;
    bool joins = rank > 0;
    for (size_t i = 0; joins && i < views.size(); ++i)
      joins = merged[i].strides[rank - 1] == views[i].strides[axis] * size;
    if (!joins) ++rank;
    for (size_t i = 0; i < views.size(); ++i) {
      if (merged[i].rank() < rank) {
        merged[i].shape.push_back(1);
        merged[i].strides.push_back(0);
      }
      merged[i].shape[rank - 1] *= size;
      merged[i].strides[rank - 1] = views[i].strides[axis];
    }
  }
  for (size_t i = 0; i < views.size(); ++i) views[i] = rank == 1 ? merged[i].permuted({1, 0}) : merged[i];
}

Blocks::Blocks(std::span<const View> views, int64_t max_columns) {
  const Shape& shape = views[0].shape;
  const int outer = shape.rank() - 2;
  for (const View& view : views)
    walks_.push_back({Indexer(view, 0, outer), view.strides[outer], view.strides[outer + 1]});
  width_ = shape[outer + 1];
  columns_ = Split::at_most(divide_up(width_, column_unit), std::min(max_columns, block_elements) / column_unit);
  rows_ = Split::at_most(shape[outer], block_elements / (columns_.largest() * column_unit));
  count_ = shape.product(0, outer) * rows_.parts * columns_.parts;
}

int64_t Blocks::elements_each() const { return rows_.largest() * std::min(width_, columns_.largest() * column_unit); }

Extent Blocks::locate(int64_t block, Offsets& offsets) const {
  const Range units = columns_[block % columns_.parts];
  const Range rows = rows_[block / columns_.parts % rows_.parts];
  const int64_t outer = block / columns_.parts / rows_.parts;
  const int64_t column = units.begin * column_unit;
  for (size_t i = 0; i < walks_.size(); ++i) {
    offsets[i] = walks_[i].outer[outer] + rows.begin * walks_[i].row_stride + column * walks_[i].column_stride;
  }
  return {rows.size(), std::min(width_, units.end * column_unit) - column};
}

}  // namespace taper::cpu
