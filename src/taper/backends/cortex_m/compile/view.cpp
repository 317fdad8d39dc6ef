#include "taper/backends/cortex_m/compile/view.h"

#include <algorithm>
#include <numeric>

#include "taper/support/error.h"

namespace taper::backends::cortex_m {

View View::dense(size_t buffer, const Sizes& shape, const Order& order) {
  View view{buffer, shape, Sizes(shape.size())};
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); stride *= shape[*axis++]) view.strides[*axis] = stride;
  return view;
}

int64_t View::count() const { return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()); }

int64_t View::extent() const {
  int64_t last = 0;
  for (int64_t axis = 0; axis < rank(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return last + 1;
}

Order View::order() const {
  Order axes = partition::row_major(rank());
  // An axis of size 1 has the stride of the next outer one.
  std::ranges::stable_sort(axes, std::greater(), [&](int64_t axis) { return std::pair(strides[axis], shape[axis]); });
  return axes;
}

bool View::is_dense_in(const Order& axes) const {
  const Sizes wanted = dense(buffer, shape, axes).strides;
  return std::ranges::all_of(axes, [&](int64_t axis) { return shape[axis] == 1 || strides[axis] == wanted[axis]; });
}

View View::permuted(const Order& axes) const {
  return {buffer, partition::permuted(shape, axes), partition::permuted(strides, axes), offset};
}

View View::narrowed(int64_t axis, int64_t start, int64_t size, int64_t step) const {
  View part = *this;
  part.offset += start * strides[axis];
  part.shape[axis] = size;
  if (size > 1) part.strides[axis] *= step;
  return part;
}

View View::expanded(const Sizes& to) const {
  View wide{buffer, to, Sizes(to.size()), offset};
  for (int64_t back = 1; back <= rank(); ++back) {
    if (shape.end()[-back] == to.end()[-back]) wide.strides.end()[-back] = strides.end()[-back];
  }
  return wide;
}

Loops loops_over(const View& result, std::initializer_list<View> inputs) {
  std::vector<View> views(inputs);
  views.push_back(result);
  Sizes sizes;
  std::vector<Sizes> strides(views.size());
  for (const int64_t axis : result.order()) {
    const int64_t size = result.shape[axis];
    if (size == 1) continue;
    bool merges = !sizes.empty();
    for (size_t i = 0; merges && i < views.size(); ++i) merges = strides[i].back() == size * views[i].strides[axis];
    if (!merges) sizes.push_back(1);
    sizes.back() *= size;
    for (size_t i = 0; i < views.size(); ++i) {
      strides[i].resize(sizes.size());
      strides[i].back() = views[i].strides[axis];
    }
  }
  Loops loops{.sizes = per_axis(sizes, 1), .result_strides = per_axis(strides.back(), 1)};
  for (size_t i = 0; i < inputs.size(); ++i) loops.input_strides[i] = per_axis(strides[i], 0);
  return loops;
}

int32_t narrow(int64_t number) {
  constexpr int64_t limit = INT32_MAX / 8;
  require(number <= limit, "the Cortex-M kernels take sizes up to {}, not {}", limit, number);
  return static_cast<int32_t>(number);
}

PerAxis per_axis(const Sizes& list, int32_t filler) {
  PerAxis items;
  items.fill(filler);
  std::ranges::transform(list, items.end() - list.size(), narrow);
  return items;
}

}  // namespace taper::backends::cortex_m
