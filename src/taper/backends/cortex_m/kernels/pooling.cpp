#include <bit>

#include "taper/backends/cortex_m/kernels/lanes.h"
#include "taper/backends/cortex_m/kernels/window.h"

namespace taper::backends::cortex_m {
namespace {

bool pool_fits(const Pool& pool, const Step& step) { return window_fits(pool.window, pool.window.channels, step); }

/// Combines the pixel's taps, less their zero point, for each channel.
template <class Combine>
void reduce_taps(const Pool& pool, const Pixel& pixel, int32_t start, const Rescale& rescale, Combine combine) {
  for (int32_t channel = 0; channel < pool.window.channels; channel += lane_count) {
    const First mask(pool.window.channels - channel);
    Lanes total = splat(start);
    for (int32_t row = pixel.rows.first; row < pixel.rows.end; ++row) {
      for (int32_t column = pixel.columns.first; column < pixel.columns.end; ++column)
        total = combine(total, load(pixel.tap(row, column) + channel, mask) - splat(pool.input_zero_point));
    }
    store(pixel.result + channel, rescaled(total, rescale, pool.limits), mask);
  }
}

void run_max_pool(const Pool& pool, const Buffers& buffers) {
  for_each_pixel(pool.window, pool.window.channels, buffers, [&](const Pixel& pixel) {
    reduce_taps(pool, pixel, INT32_MIN, pool.rescale, [](Lanes a, Lanes b) { return max(a, b); });
  });
}

uint64_t divisor_of(const Pool& pool, const Pixel& pixel) {
  const auto count = [&](const Slide& slide, const Taps& taps) {
    const int32_t padded = std::min(slide.taps, slide.size + slide.padding - taps.start);
    return static_cast<uint64_t>(
        std::max<int32_t>(pool.divisor == Pool::taps_in_image ? taps.end - taps.first : padded, 1));
  };
  if (pool.divisor > 0) return pool.divisor;
  return count(pool.window.rows, pixel.rows) * count(pool.window.columns, pixel.columns);
}

/// The shift takes the divisor's power of two, so that the multiplier keeps its precision.
Rescale divided(const Rescale& rescale, uint64_t divisor) {
  const int power = std::bit_width(divisor) - 1;
  return {static_cast<int32_t>((static_cast<uint64_t>(rescale.multiplier) << power) / divisor),
          static_cast<int8_t>(rescale.shift) - power};
}

void run_average_pool(const Pool& pool, const Buffers& buffers) {
  for_each_pixel(pool.window, pool.window.channels, buffers, [&](const Pixel& pixel) {
    reduce_taps(pool, pixel, 0, divided(pool.rescale, divisor_of(pool, pixel)), [](Lanes a, Lanes b) { return a + b; });
  });
}

}  // namespace

TAPER_CORTEX_M_KERNEL(max_pool, Pool, pool_fits, run_max_pool);
TAPER_CORTEX_M_KERNEL(average_pool, Pool, pool_fits, run_average_pool);

}  // namespace taper::backends::cortex_m
