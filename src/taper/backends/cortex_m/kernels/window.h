#pragma once

// The geometry that convolutions and pools share.

#include <algorithm>

#include "taper/backends/cortex_m/format/parameters.h"
#include "taper/backends/cortex_m/kernels/kernel.h"

namespace taper::backends::cortex_m {

/// Where one window lies along one axis.
struct Taps {
  Taps(const Slide& slide, int32_t index) : start(index * slide.stride - slide.padding), dilation(slide.dilation) {
    const auto before = [&](int32_t bound) {
      return bound > start ? std::min((bound - start - 1) / dilation + 1, slide.taps) : 0;
    };
    first = before(0);
    end = before(slide.size);
  }

  int32_t position(int32_t tap) const { return start + tap * dilation; }
  bool in_image(int32_t tap) const { return tap >= first && tap < end; }

  int32_t start, dilation;
  /// The taps that are in the image.
  int32_t first, end;
};

/// Whether the step's input and result are the window's images, and no position overflows.
inline bool window_fits(const Window& window, int32_t outputs, const Step& step) {
  const auto is_sound = [](const Slide& slide) {
    return slide.taps > 0 && slide.stride > 0 && slide.dilation > 0 && slide.padding >= 0 &&
           int64_t{slide.result_size} * slide.stride <= INT32_MAX / 4 &&
           int64_t{slide.taps} * slide.dilation <= INT32_MAX / 2 && slide.padding <= INT32_MAX / 8;
  };
  const auto& [batch, channels, rows, columns] = window;
  return is_sound(rows) && is_sound(columns) && holds(step.inputs[0], {batch, rows.size, columns.size, channels}) &&
         holds(step.result, {batch, rows.result_size, columns.result_size, outputs});
}

/// One pixel of the result, and the image that it is computed from.
struct Pixel {
  /// The channels of a tap that is in the image.
  const int8_t* tap(int32_t row, int32_t column) const {
    return image + (rows.position(row) * window.columns.size + columns.position(column)) * window.channels;
  }

  const Window& window;
  const int8_t* image;
  Taps rows, columns;
  int8_t* result;
};

template <class Visit>
void for_each_pixel(const Window& window, int32_t outputs, const Buffers& buffers, Visit visit) {
  const int32_t image_size = window.rows.size * window.columns.size * window.channels;
  int8_t* result = buffers.result;
  for (int32_t image = 0; image < window.batch; ++image) {
    for (int32_t y = 0; y < window.rows.result_size; ++y) {
      const Taps rows(window.rows, y);
      for (int32_t x = 0; x < window.columns.result_size; ++x, result += outputs)
        visit(Pixel{window, buffers.inputs[0] + image * image_size, rows, Taps(window.columns, x), result});
    }
  }
}

}  // namespace taper::backends::cortex_m
