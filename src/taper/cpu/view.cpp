#include "taper/cpu/view.h"

#include <algorithm>

namespace taper::cpu {

Order row_major(int rank) {
  Order order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  return order;
}

Order inverse(const Order& order) {
  Order result = order;
  for (int i = 0; i < order.rank(); ++i) result[order[i]] = i;
  return result;
}

Order with_innermost(const Order& order, int64_t axis) {
  Order result;
  for (int64_t other : order) {
    if (other != axis) result.push_back(other);
  }
  result.push_back(axis);
  return result;
}

Shape permuted(const Shape& shape, const Order& order) {
  Shape result;
  for (int64_t axis : order) result.push_back(shape[axis]);
  return result;
}

bool View::is_dense() const { return shape.numel() <= 1 || Indexer(shape, strides).stride() == 1; }

bool View::has_dense_rows() const { return rank() == 0 || shape[rank() - 1] <= 1 || strides[rank() - 1] == 1; }

bool View::is_broadcast() const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 0) return true;
  }
  return false;
}

size_t View::span_bytes() const {
  return shape.numel() == 0 ? 0 : (Indexer(shape, strides)[shape.numel() - 1] + 1) * size_of(dtype);
}

Order View::order() const {
  // The stride of an axis of one element says nothing, so such an axis stays where it is.
  Order order = row_major(rank());
  const auto placed = [this](int64_t axis) { return shape[axis] > 1 && strides[axis] != 0; };
  for (int i = 0; i < rank(); ++i) {
    for (int j = i + 1; j < rank() && placed(order[i]); ++j) {
      if (placed(order[j]) && strides[order[j]] > strides[order[i]]) std::swap(order[i], order[j]);
    }
  }
  return order;
}

View View::permuted(const Order& order) const {
  return {start, dtype, cpu::permuted(shape, order), cpu::permuted(strides, order)};
}

View View::sliced(int axis, int64_t first, int64_t length, int64_t step) const {
  View result = *this;
  result.start.byte_offset += first * strides[axis] * static_cast<int64_t>(size_of(dtype));
  result.shape[axis] = length;
  if (length > 1) result.strides[axis] *= step;
  return result;
}

View View::broadcast_to(const Shape& target) const {
  View result{start, dtype, target, {}};
  for (int axis = rank() - target.rank(); axis < rank(); ++axis) {
    result.strides.push_back(axis >= 0 && shape[axis] != 1 ? strides[axis] : 0);
  }
  return result;
}

std::optional<View> View::reshaped(const Shape& target) const {
  View result{start, dtype, target, target.contiguous_strides()};
  if (shape.numel() == 0) return result;
  // From the innermost axis out, each new axis must divide what is left of a run of evenly spaced elements.
  int next = rank() - 1;
  int64_t left = 1;
  int64_t stride = 1;
  for (int axis = target.rank() - 1; axis >= 0; --axis) {
    for (; left % target[axis] != 0; --next) {
      if (shape[next] == 1) continue;
      if (left == 1) stride = strides[next];
      if (strides[next] != stride * left) return std::nullopt;
      left *= shape[next];
    }
    result.strides[axis] = stride;
    stride *= target[axis];
    left /= target[axis];
  }
  return result;
}

Indexer::Indexer(const Shape& sizes, const Shape& strides) {
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (sizes[axis] == 1) continue;
    const int last = sizes_.rank() - 1;
    if (last >= 0 && strides_[last] == strides[axis] * sizes[axis]) {
      sizes_[last] *= sizes[axis];
      strides_[last] = strides[axis];
    } else {
      sizes_.push_back(sizes[axis]);
      strides_.push_back(strides[axis]);
    }
  }
}

Indexer::Indexer(const View& view, int first, int last)
    : Indexer(view.shape.span().subspan(first, last - first), view.strides.span().subspan(first, last - first)) {}

std::optional<int64_t> Indexer::stride() const {
  if (count() <= 1) return 1;
  return sizes_.rank() == 1 ? std::optional(strides_[0]) : std::nullopt;
}

int64_t Indexer::operator[](int64_t position) const {
  int64_t offset = 0;
  for (int axis = sizes_.rank() - 1; axis >= 0 && position != 0; --axis) {
    offset += position % sizes_[axis] * strides_[axis];
    position /= sizes_[axis];
  }
  return offset;
}

void Indexer::fill(int64_t first, int64_t count, int64_t* offsets) const {
  const int inner = sizes_.rank() - 1;
  const int64_t size = inner >= 0 ? sizes_[inner] : 1;
  const int64_t stride = inner >= 0 ? strides_[inner] : 0;
  for (int64_t done = 0; done < count;) {
    const int64_t end = std::min(count, done + size - (first + done) % size);
    for (int64_t offset = (*this)[first + done]; done < end; offset += stride) offsets[done++] = offset;
  }
}

}  // namespace taper::cpu
