// Pooling. One spatial axis pools as a flat image, and three as two pools in a row.

#include "taper/ops/core/pooling.h"
#include "taper/ops/aten/common.h"
#include "taper/ops/core/convolution.h"

namespace taper::ops {
namespace {

/// The last `axes` axes as those of an [N, C, H, W] tensor, with a height of 1 if there is one axis.
Value as_images(Value x, int64_t axes) {
  const int64_t channel = x.rank() - axes - 1;
  return view(
      {x, {product(sub_shape(x.shape(), 0, channel)), x.dim(channel), axes == 1 ? Dim(1) : x.dim(-2), x.dim(-1)}});
}

/// Undoes `as_images` on a result.
Value like(Value x, int64_t axes, Value images) {
  return view({images, joined(sub_shape(x.shape(), 0, x.rank() - axes), sub_shape(images.shape(), 4 - axes, 4))});
}

/// [..., D, H, W] as images of D rows, so that a pool of width 1 runs along D.
Value as_slabs(Value x) { return as_images(with_axes(x, x.rank() - 2, x.rank(), {x.dim(-2) * x.dim(-1)}), 2); }
Value like_slabs(Value x, Value slabs) { return view({slabs, with_size(x.shape(), x.rank() - 3, slabs.dim(2))}); }

/// A window's options, with one entry for each axis.
struct Window {
  Ints kernel, stride, padding, dilation;

  /// No stride means the kernel's size.
  static Window of(int64_t axes, const Ints& kernel, const Ints& stride, const Ints& padding, const Ints& dilation) {
    return {per_axis(kernel, axes), per_axis(stride.empty() ? kernel : stride, axes), per_axis(padding, axes),
            per_axis(dilation, axes)};
  }

  /// The window on two of the axes, where -1 stands for one that is not pooled.
  Window on(int64_t first, int64_t second) const {
    const auto pair = [&](const Ints& list, int64_t neutral) {
      return Ints{first < 0 ? neutral : list[first], second < 0 ? neutral : list[second]};
    };
    return {pair(kernel, 1), pair(stride, 1), pair(padding, 0), pair(dilation, 1)};
  }
  Window on_image() const { return on(std::ssize(kernel) - 2, std::ssize(kernel) - 1); }
};

/// The indices come from a node of their own, which goes when nothing uses them.
Values image_peaks(Value images, const Window& window, bool ceil_mode) {
  const MaxPool pool{images, window.kernel, window.stride, window.padding, window.dilation, ceil_mode};
  return {max_pool2d(pool), max_pool2d_with_indices(pool)[1]};
}

template <int64_t axes>
Values peaks(Value self, const Ints& kernel, const Ints& stride, const Ints& padding, const Ints& dilation,
             bool ceil_mode) {
  const Window window = Window::of(axes, kernel, stride, padding, dilation);
  const int64_t planar = std::min<int64_t>(axes, 2);
  const Values planes = image_peaks(as_images(self, planar), window.on_image(), ceil_mode);
  const Value values = like(self, planar, planes[0]), indices = like(self, planar, planes[1]);
  if (axes < 3) return {values, indices};
  const Values slabs = image_peaks(as_slabs(values), window.on(0, -1), ceil_mode);
  const Value depth = promoted(trunc_divide, slabs[1], slabs[1].dim(3));
  const Value found = depth * (self.dim(-2) * self.dim(-1)) + gather({as_slabs(indices), 2, depth});
  return {like_slabs(values, slabs[0]), like_slabs(values, found)};
}

template <int64_t axes>
Value peak_values(Value self, const Ints& kernel, const Ints& stride, const Ints& padding, const Ints& dilation,
                  bool ceil_mode) {
  return peaks<axes>(self, kernel, stride, padding, dilation, ceil_mode).front();
}

template <int64_t axes>
Value averages(Value self, const Ints& kernel, const Ints& stride, const Ints& padding, bool ceil_mode,
               bool count_include_pad, std::optional<int64_t> divisor) {
  const Window window = Window::of(axes, kernel, stride, padding, {1});
  const auto pool = [&](Value images, const Window& on, std::optional<int64_t> by) {
    return avg_pool2d({images, on.kernel, on.stride, on.padding, ceil_mode, count_include_pad, by});
  };
  const int64_t planar = std::min<int64_t>(axes, 2);
  const Value planes = like(self, planar, pool(as_images(self, planar), window.on_image(), divisor));
  return axes < 3 ? planes : like_slabs(planes, pool(as_slabs(planes), window.on(0, -1), divisor ? 1 : divisor));
}

Dims sizes_per_axis(const Dims& sizes, int64_t axes) {
  require(sizes.size() == 1 || std::ssize(sizes) == axes, "expected {} sizes, got {}", axes, sizes);
  return sizes.size() == 1 ? Dims(axes, sizes.front()) : sizes;
}

template <int64_t axes>
Value adaptive_averages(Value self, const Dims& output_size) {
  const Dims size = sizes_per_axis(output_size, axes);
  if (size == Dims(axes, 1)) return reduce(mean, self, axis_range(-axes, 0), true);
  const int64_t planar = std::min<int64_t>(axes, 2);
  const Value planes =
      like(self, planar,
           adaptive_avg_pool2d({as_images(self, planar), {axes == 1 ? 1 : size[size.size() - 2], size.back()}}));
  return axes < 3 ? planes
                  : like_slabs(planes,
                               adaptive_avg_pool2d({as_slabs(planes), {size[0], size[size.size() - 2] * size.back()}}));
}

/// The positions [count, widest window] of adaptive windows. A narrower window repeats its last position.
Value adaptive_positions(const Dim& size, const Dim& count) {
  const Value window = unsqueeze(arange({count}), 1);
  const Value first = promoted(trunc_divide, window * size, count);
  const Value last = promoted(trunc_divide, (window + 1) * size - 1, count);
  return minimum({first + arange({min(ceil_div(size, max(count, 1)) + 1, size)}), last});
}

/// One axis at a time from the last, which finds the first peak in row-major order.
template <int64_t axes>
Values adaptive_peaks(Value self, const Dims& output_size) {
  const Dims size = sizes_per_axis(output_size, axes);
  const Dims space = sub_shape(self.shape(), self.rank() - axes, self.rank());
  Value values = self;
  Value indices = expand({view({arange({product(space)}), space}), self.shape()});
  for (int64_t i = axes - 1; i >= 0; --i) {
    const int64_t axis = self.rank() - axes + i;
    const Value positions = size[i] == 1 ? Value() : adaptive_positions(space[i], size[i]);
    const auto windows = [&](Value x) { return positions ? take_along(x, axis, positions) : unsqueeze(x, axis); };
    const Value candidates = windows(values);
    indices = squeeze(gather({windows(indices), axis + 1, argmax({candidates, axis + 1})}), {axis + 1});
    values = reduce(amax, candidates, Ints{axis + 1}, false);
  }
  return {values, indices};
}

#define TAPER_MAX_POOL_PARAMETERS "(self, kernel_size, stride=[], padding=0, dilation=1, ceil_mode=False)"
#define TAPER_AVG_POOL_PARAMETERS \
  "(self, kernel_size, stride=[], padding=0, ceil_mode=False, count_include_pad=True, divisor_override=None)"

}  // namespace

void add_aten_pooling(Library& library) {
  library.define("max_pool1d" TAPER_MAX_POOL_PARAMETERS, peak_values<1>);
  library.define("max_pool2d" TAPER_MAX_POOL_PARAMETERS, peak_values<2>);
  library.define("max_pool3d" TAPER_MAX_POOL_PARAMETERS, peak_values<3>);
  library.define("max_pool1d_with_indices" TAPER_MAX_POOL_PARAMETERS, peaks<1>);
  library.define("max_pool2d_with_indices" TAPER_MAX_POOL_PARAMETERS, peaks<2>);
  library.define("max_pool3d_with_indices" TAPER_MAX_POOL_PARAMETERS, peaks<3>);
  library.define("avg_pool1d" TAPER_AVG_POOL_PARAMETERS, averages<1>);
  library.define("avg_pool2d" TAPER_AVG_POOL_PARAMETERS, averages<2>);
  library.define("avg_pool3d" TAPER_AVG_POOL_PARAMETERS, averages<3>);
  library.define("adaptive_avg_pool1d(self, output_size)", adaptive_averages<1>);
  library.define("adaptive_avg_pool2d|_adaptive_avg_pool2d(self, output_size)", adaptive_averages<2>);
  library.define("adaptive_avg_pool3d|_adaptive_avg_pool3d(self, output_size)", adaptive_averages<3>);
  library.define("adaptive_max_pool1d(self, output_size)", adaptive_peaks<1>);
  library.define("adaptive_max_pool2d(self, output_size)", adaptive_peaks<2>);
  library.define("adaptive_max_pool3d(self, output_size)", adaptive_peaks<3>);
}

}  // namespace taper::ops
