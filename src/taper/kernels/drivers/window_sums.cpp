#include "taper/kernels/drivers/window_sums.h"

#include <numeric>

#include "taper/kernels/drivers/arithmetic.h"
#include "taper/kernels/drivers/cursor.h"

namespace taper::kernels {
namespace {

/// The taps of one window that meet the input on one axis, and the positions where they do. Both are evenly spaced.
struct Hits {
  int64_t count, tap, tap_step, position, position_step;
};

/// The least multiplier for which `step` leaves `rest` when divided by `period`, by Euclid's algorithm. Negative if
/// there is none within `max_extent`.
int64_t least_multiplier(int64_t step, int64_t period, int64_t rest) {
  if (rest == 0) return 0;
  if (step == 0) return -1;
  const int64_t turns = least_multiplier(period % step, step, floored_remainder(-rest, step));
  return turns < 0 || times(turns, period) > max_extent ? -1 : (turns * period + rest) / step;
}

Hits hits_of(const Slide& slide, bool transposed, int64_t place) {
  const auto& [input, output, kernel, stride, padding, dilation] = slide;
  if (!transposed) {
    const int64_t start = slide.position(place, 0);
    const int64_t tap = ceil_div(most(-start, 0), dilation);
    return {least(kernel, ceil_div(input - start, dilation)) - tap, tap, 1, slide.position(place, tap), dilation};
  }
  // The solutions of position * stride + tap * dilation == target.
  const int64_t target = place + padding;
  const int64_t lowest = ceil_div(most(target - (input - 1) * stride, 0), dilation);
  const int64_t skipped = least_multiplier(dilation, stride, floored_remainder(target - lowest * dilation, stride));
  if (skipped < 0) return {};
  const int64_t tap = lowest + skipped, common = std::gcd(stride, dilation);
  return {ceil_div(least(kernel, target / dilation + 1) - tap, stride / common), tap, stride / common,
          (target - tap * dilation) / stride, -dilation / common};
}

/// Adds the products over the axes from `axis` on. The two offsets count in the axes before it.
template <class T>
T add_products(T sum, const Window& window, const Hits* hits, int axis, Run image, int64_t position, Run filter,
               int64_t tap) {
  const Hits& on = hits[axis];
  position = position * window.axes[axis].input + on.position;
  tap = tap * window.axes[axis].kernel + on.tap;
  for (int64_t left = on.count; left > 0; --left, position += on.position_step, tap += on.tap_step) {
    sum = axis < 2 ? add_products(sum, window, hits, axis + 1, image, position, filter, tap)
                   : plus(sum, multiplied(load<T>(image.from(position)), load<T>(filter.from(tap))));
  }
  return sum;
}

}  // namespace

void sum_windows(const Window& window, bool transposed, const View& image, const View& filter, const View& bias,
                 const View& out) {
  for (int64_t place = 0; place < out.shape[0]; ++place) {
    Hits hits[3];
    int64_t channels = image.shape[0];
    for (int64_t axis = 2, rest = place; axis >= 0; rest /= window.axes[axis--].output) {
      hits[axis] = hits_of(window.axes[axis], transposed, rest % window.axes[axis].output);
      if (hits[axis].count <= 0) channels = 0;
    }
    with_wide_type(out.dtype, [&]<class T>(T) {
      T sum = load<T>(bias, 0);
      for (int64_t channel = 0; channel < channels; ++channel) {
        sum = add_products(sum, window, hits, 0, {image.dtype, image.address(channel * image.strides[0])}, 0,
                           {filter.dtype, filter.address(channel * filter.strides[0])}, 0);
      }
      store(out, place, sum);
    });
  }
}

}  // namespace taper::kernels
