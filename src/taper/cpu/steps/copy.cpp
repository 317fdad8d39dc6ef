#include "taper/cpu/steps/copy.h"

#include <cstring>

#include "taper/cpu/steps/steps.h"

namespace taper::cpu {
namespace {

constexpr size_t to = 0;
constexpr size_t from = 1;

/// If the source's adjacent elements lie along another axis than the target's, that axis becomes the rows, so that each
/// block is a small transposition.
Blocks blocks_for(const View& source, const View& target) {
  std::array views{target, source};
  merge_axes(views);
  const int last = views[from].rank() - 1;
  for (int axis = 0; axis < last && views[from].strides[last] > 1; ++axis) {
    if (views[from].strides[axis] != 1) continue;
    const Order order = with_innermost(with_innermost(row_major(last + 1), axis), last);
    return Blocks(std::array{views[to].permuted(order), views[from].permuted(order)}, 64);
  }
  return Blocks(views);
}

/// A damaged program may plan an input and an output over each other.
template <int64_t size>
void copy_elements(const Blocks& blocks, Extent extent, const std::byte* source, std::byte* target) {
  std::array<int64_t, 2> outer{blocks.row_stride(to) * size, blocks.row_stride(from) * size};
  std::array<int64_t, 2> inner{blocks.column_stride(to) * size, blocks.column_stride(from) * size};
  if (extent.columns < 8 && extent.rows > extent.columns) {
    std::swap(extent.rows, extent.columns);
    std::swap(outer, inner);
  }
  for (int64_t row = 0; row < extent.rows; ++row, source += outer[from], target += outer[to]) {
    if (inner[to] == size && inner[from] == size) {
      std::memmove(target, source, extent.columns * size);
      continue;
    }
    for (int64_t i = 0; i < extent.columns; ++i) std::memmove(target + i * inner[to], source + i * inner[from], size);
  }
}

void copy_words(const Kernels& kernels, const Blocks& blocks, Extent extent, const std::byte* source,
                std::byte* target) {
  const auto* x = reinterpret_cast<const float*>(source);
  const Target y{reinterpret_cast<float*>(target), blocks.row_stride(to)};
  const bool worth_vectors = blocks.column_stride(to) == 1 && extent.columns >= 4;
  if (worth_vectors && blocks.column_stride(from) == 1) return kernels.copy(extent, {x, blocks.row_stride(from)}, y);
  if (worth_vectors && blocks.row_stride(from) == 1 && extent.rows >= 4) {
    return kernels.transpose({extent.columns, extent.rows}, {x, blocks.column_stride(from)}, y);
  }
  copy_elements<4>(blocks, extent, source, target);
}

View copied(Planner& planner, const View& view, const Order& order) {
  const View target = planner.allocate(view.shape, order, view.dtype);
  copy(planner, view, target);
  return target;
}

}  // namespace

Copier::Copier(const View& source, const View& target)
    : blocks_(blocks_for(source, target)), element_size_(static_cast<int64_t>(size_of(source.dtype))) {}

void Copier::run(const Kernels& kernels, Range blocks, const void* source, void* target) const {
  for (int64_t block = blocks.begin; block < blocks.end; ++block) {
    Blocks::Offsets offsets;
    const Extent extent = blocks_.locate(block, offsets);
    const std::byte* x = static_cast<const std::byte*>(source) + offsets[from] * element_size_;
    std::byte* y = static_cast<std::byte*>(target) + offsets[to] * element_size_;
    switch (element_size_) {
      case 1: copy_elements<1>(blocks_, extent, x, y); break;
      case 2: copy_elements<2>(blocks_, extent, x, y); break;
      case 4: copy_words(kernels, blocks_, extent, x, y); break;
      default: copy_elements<8>(blocks_, extent, x, y);
    }
  }
}

void copy(Planner& planner, const View& source, const View& target) {
  if (source.shape.numel() == 0) return;
  const Copier copier(source, target);
  const Split tasks = split_work(copier.blocks().count(), copier.blocks().elements_each());
  planner.add_step("copy", 0, [copier, tasks, x = source.start, y = target.start](Frame& frame) {
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      copier.run(frame.kernels, tasks[task], frame.at<std::byte>(x), frame.at<std::byte>(y));
    });
  });
}

View in_order(Planner& planner, const View& view, const Order& order) {
  return view.permuted(order).is_dense() ? view : copied(planner, view, order);
}

View dense(Planner& planner, const View& view) { return in_order(planner, view, row_major(view.rank())); }

View with_dense_rows(Planner& planner, const View& view) {
  return view.has_dense_rows() ? view : copied(planner, view, row_major(view.rank()));
}

View reshaped(Planner& planner, const View& view, const Shape& shape) {
  const std::optional<View> same = view.reshaped(shape);
  return same ? *same : *dense(planner, view).reshaped(shape);
}

View as_matrix(Planner& planner, const View& view, int64_t columns) {
  return with_dense_rows(planner, reshaped(planner, view, {view.shape.numel() / columns, columns}));
}

View fill_border(Planner& planner, View target, const Shape& before, const Shape& shape, float value) {
  const View filler = planner.scalar(value);
  const auto fill = [&](const View& border) { copy(planner, filler.broadcast_to(border.shape), border); };
  for (int64_t axis : target.order()) {
    const int64_t end = before[axis] + shape[axis];
    fill(target.sliced(axis, 0, before[axis]));
    fill(target.sliced(axis, end, target.shape[axis] - end));
    target = target.sliced(axis, before[axis], shape[axis]);
  }
  return target;
}

View allocate_padded_image(Planner& planner, Shape shape, const Pair& before, const Pair& after, const Order& order) {
  const int64_t channels = shape[1];
  for (int i : {0, 1}) shape[2 + i] += before[i] + after[i];
  // The pixels of a patch would fall in the same few cache sets if they were a large power of two apart.
  if (channels % 128 == 0) shape[1] += 16;
  return planner.allocate(shape, order).sliced(1, 0, channels);
}

}  // namespace taper::cpu
