// Pooling over the last two axes.

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/drivers/arithmetic.h"
#include "taper/kernels/drivers/window.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

/// The input positions that one window covers on one axis.
struct Cover {
  int64_t first, end, step;
  int64_t padded_size;  ///< With the padding, but not with what hangs over it.
};

using Covering = Cover (*)(const Slide& slide, int64_t place);

Cover sliding(const Slide& slide, int64_t place) {
  const int64_t start = slide.position(place, 0);
  const int64_t end = least(start + slide.reach(), slide.input + slide.padding);
  return {slide.position(place, ceil_div(most(-start, 0), slide.dilation)), least(end, slide.input), slide.dilation,
          end - start};
}

Cover adaptive(const Slide& slide, int64_t place) {
  const int64_t first = place * slide.input / slide.output;
  const int64_t end = ceil_div((place + 1) * slide.input, slide.output);
  return {first, end, 1, end - first};
}

/// What one window holds.
struct Pooled {
  double sum = 0;
  double peak = -infinity;
  int64_t peak_index = -1;  ///< Within the plane: the first largest element, or the last NaN.
  int64_t count = 0;
  double padded_count = 0;
};

Pooled pool(const View& input, int64_t plane, const Cover& y, const Cover& x) {
  Pooled pooled;
  pooled.padded_count = static_cast<double>(y.padded_size) * static_cast<double>(x.padded_size);
  for (int64_t row = y.first; row < y.end; row += y.step) {
    for (int64_t column = x.first; column < x.end; column += x.step) {
      const int64_t index = row * input.shape[input.rank() - 1] + column;
      const double value = load(input, plane + index);
      pooled.sum += value;
      if (pooled.count++ == 0 || value > pooled.peak || is_nan(value)) {
        pooled.peak = value;
        pooled.peak_index = index;
      }
    }
  }
  return pooled;
}

template <class Visit>
void for_each_window(const View& input, const Window& window, Covering cover, Visit visit) {
  const auto& [depth, height, width] = window.axes;
  for (int64_t plane = 0; plane < input.numel() && window.outputs() > 0; plane += window.inputs()) {
    for (int64_t row = 0; row < height.output; ++row) {
      const Cover y = cover(height, row);
      for (int64_t column = 0; column < width.output; ++column) visit(pool(input, plane, y, cover(width, column)));
    }
  }
}

Result<Window> pooling_window(const View& input, const Shape& kernel, const Shape& stride, const Shape& padding,
                              const Shape& dilation, bool ceil_mode) {
  TAPER_ASSIGN(Window window,
               Window::over(input.shape, 2, kernel, stride.rank() == 0 ? kernel : stride, padding, dilation));
  TAPER_TRY(window.fit(ceil_mode));
  return window;
}

Result<Window> adaptive_window(const View& input, const Shape& sizes) {
  TAPER_EXPECT(sizes.rank() == 2, "expected 2 sizes, found ", sizes);
  TAPER_ASSIGN(Window window, Window::over(input.shape, 2, {1}, {1}, {0}, {1}));
  int axis = 0;
  for (Slide& slide : window.slides()) {
    slide.output = sizes[axis++];
    TAPER_EXPECT(times(slide.input, slide.output) <= max_extent, "cannot pool ", input.shape, " to ", sizes);
  }
  return window;
}

/// Windows are pooled in double, which holds only so many bits of an integer or of a sum.
Status check_exact(const View& input, double most_summed) {
  for (int64_t i = 0; input.dtype == DType::i64 && i < input.numel(); ++i) {
    TAPER_EXPECT(__builtin_fabs(load(input, i)) * most_summed < 0x1p53, "the element ", load<int64_t>(input, i),
                 " is too large to pool exactly");
  }
  return {};
}

Status pool_peaks(const View& input, const Result<Window>& window, Output out, const Output* indices) {
  TAPER_TRY(window.status());
  TAPER_TRY(check_exact(input, 1));
  TAPER_ASSIGN(const View result, out.resize(window->output_shape(input.shape)));
  TAPER_ASSIGN(const View places, indices != nullptr ? indices->resize(result.shape) : View());
  Writer<double> peaks(result);
  Writer<int64_t> peak_indices(places);
  for_each_window(input, *window, sliding, [&](const Pooled& pooled) {
    peaks.put(pooled.peak);
    if (indices != nullptr) peak_indices.put(pooled.peak_index);
  });
  return {};
}

Status pool_means(const View& input, const Result<Window>& window, Covering cover, bool count_padding,
                  std::optional<int64_t> divisor, Output out) {
  TAPER_TRY(window.status());
  TAPER_EXPECT(divisor != 0, "the divisor is zero");
  TAPER_TRY(check_exact(input, static_cast<double>(cover == adaptive ? window->inputs() : window->taps())));
  TAPER_ASSIGN(const View result, out.resize(window->output_shape(input.shape)));
  Writer<double> writer(result);
  for_each_window(input, *window, cover, [&](const Pooled& pooled) {
    const double count =
        count_padding && !divisor ? pooled.padded_count : static_cast<double>(divisor.value_or(pooled.count));
    writer.put(pooled.count == 0 ? 0 : pooled.sum / count);
  });
  return {};
}

Status max_pool(const View& self, const Shape& kernel, const Shape& stride, const Shape& padding, const Shape& dilation,
                bool ceil_mode, Output out) {
  return pool_peaks(self, pooling_window(self, kernel, stride, padding, dilation, ceil_mode), out, nullptr);
}

Status max_pool_with_indices(const View& self, const Shape& kernel, const Shape& stride, const Shape& padding,
                             const Shape& dilation, bool ceil_mode, Output out, Output indices) {
  return pool_peaks(self, pooling_window(self, kernel, stride, padding, dilation, ceil_mode), out, &indices);
}

Status avg_pool(const View& self, const Shape& kernel, const Shape& stride, const Shape& padding, bool ceil_mode,
                bool count_padding, std::optional<int64_t> divisor, Output out) {
  return pool_means(self, pooling_window(self, kernel, stride, padding, {1}, ceil_mode), sliding, count_padding,
                    divisor, out);
}

Status adaptive_avg_pool(const View& self, const Shape& sizes, Output out) {
  return pool_means(self, adaptive_window(self, sizes), adaptive, false, std::nullopt, out);
}

Status max_pool_backward(const View& gradient, const View& self, Unused /*kernel*/, Unused /*stride*/,
                         Unused /*padding*/, Unused /*dilation*/, Unused /*ceil_mode*/, const View& indices,
                         Output out) {
  const int planar = self.rank() - 2;
  TAPER_EXPECT(planar > 0 && gradient.rank() == self.rank() && gradient.shape == indices.shape &&
                   gradient.shape.product(0, planar) == self.shape.product(0, planar),
               "a gradient of shape ", gradient.shape, " does not go with ", self.shape, " and ", indices.shape);
  TAPER_TRY(out.assign(zeros(self.shape)));
  const View result = out.tensor();
  const int64_t inputs = self.shape.product(planar, self.rank());
  const int64_t outputs = gradient.shape.product(planar, self.rank());
  for (int64_t i = 0; i < gradient.numel(); ++i) {
    const auto index = load<int64_t>(indices, i);
    TAPER_EXPECT(index >= 0 && index < inputs, "index ", index, " is out of range for a plane of size ", inputs);
    const int64_t offset = i / outputs * inputs + index;
    store(result, offset, load(result, offset) + load(gradient, i));
  }
  return {};
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                                          \
  KERNEL(aten, _adaptive_avg_pool2d, out, run<adaptive_avg_pool>)                    \
  KERNEL(aten, avg_pool2d, out, run<avg_pool>)                                       \
  KERNEL(aten, max_pool2d_with_indices, out, run<max_pool_with_indices>)             \
  KERNEL(aten, max_pool2d_with_indices_backward, grad_input, run<max_pool_backward>) \
  KERNEL(taper, max_pool2d, out, run<max_pool>)

TAPER_KERNEL_FAMILY(pool_kernels, TAPER_TABLE)

}  // namespace taper::kernels
