// Linear layers and convolutions.

#include "taper/backends/cortex_m/kernels/lanes.h"
#include "taper/backends/cortex_m/kernels/window.h"

namespace taper::backends::cortex_m {
namespace {

/// The tables that follow a layer's parameters.
class Channels {
 public:
  template <class Layer>
  explicit Channels(const Layer& layer)
      : biases_(reinterpret_cast<const int32_t*>(&layer + 1)),
        multipliers_(biases_ + layer.outputs),
        shifts_(reinterpret_cast<const int8_t*>(multipliers_ + layer.outputs)),
        limits_(layer.limits) {}

  template <class Layer>
  static bool fit(const Layer& layer, const Step& step) {
    return step.parameters.bytes == sizeof(Layer) + int64_t{layer.outputs} * int64_t{bytes_per_channel};
  }

  /// Writes the results of the channels from `channel` on, given their sums of products.
  template <class... Mask>
  [[gnu::always_inline]] void finish(Lanes sums, int32_t channel, int8_t* results, Mask... mask) const {
    const Lanes biased = sums + load(biases_ + channel, mask...);
    store(results + channel,
          rescaled(biased, load(multipliers_ + channel, mask...), load(shifts_ + channel, mask...), limits_), mask...);
  }

 private:
  const int32_t* biases_;
  const int32_t* multipliers_;
  const int8_t* shifts_;
  Limits limits_;
};

/// Applies the filters from `first` up to `end` to one vector of inputs.
[[gnu::always_inline]] inline void apply_filters(const int8_t* inputs, const int8_t* weight, int32_t depth,
                                                 int32_t first, int32_t end, const Channels& channels,
                                                 int8_t* results) {
  for (int32_t channel = first; channel < end; channel += lane_count) {
    // A lane past the end repeats the last filter, and is not stored.
    const auto filter = [&](int32_t lane) { return weight + std::min(channel + lane, end - 1) * depth; };
    const Lanes sums = dot_products(inputs, {filter(0), filter(1), filter(2), filter(3)}, depth);
    channels.finish(sums, channel, results, First(end - channel));
  }
}

bool linear_fits(const Linear& layer, const Step& step) {
  return holds(step.inputs[0], {layer.rows, layer.depth}) && holds(step.inputs[1], {layer.outputs, layer.depth}) &&
         holds(step.result, {layer.rows, layer.outputs}) && Channels::fit(layer, step);
}

void run_linear(const Linear& layer, const Buffers& buffers) {
  const Channels channels(layer);
  for (int32_t row = 0; row < layer.rows; ++row) {
    apply_filters(buffers.inputs[0] + row * layer.depth, buffers.inputs[1], layer.depth, 0, layer.outputs, channels,
                  buffers.result + row * layer.outputs);
  }
}

bool convolution_fits(const Convolution& layer, const Step& step) {
  const Window& window = layer.window;
  if (!window_fits(window, layer.outputs, step) || layer.groups < 1) return false;
  const int32_t depth = window.channels / layer.groups;
  return window.channels % layer.groups == 0 && layer.outputs % layer.groups == 0 &&
         holds(step.inputs[1], {layer.outputs, window.rows.taps, window.columns.taps, depth}) &&
         holds(step.scratch, {window.rows.taps, window.columns.taps, depth}) && Channels::fit(layer, step);
}

/// Lays out what one group's filters read for a pixel, with the zero point for padding.
void gather_patch(const Pixel& pixel, int32_t first_channel, int32_t depth, int8_t zero_point, int8_t* patch) {
  const auto& [batch, channels, rows, columns] = pixel.window;
  const int32_t first = pixel.columns.first, end = pixel.columns.end;
  // Neighbouring taps are one run of memory unless there is dilation, or there are groups.
  const int32_t run = columns.dilation == 1 && depth == channels ? end - first : 1;
  for (int32_t row = 0; row < rows.taps; ++row, patch += columns.taps * depth) {
    if (!pixel.rows.in_image(row) || end - first < columns.taps) fill_bytes(patch, zero_point, columns.taps * depth);
    for (int32_t column = first; pixel.rows.in_image(row) && column < end; column += run)
      copy_bytes(patch + column * depth, pixel.tap(row, column) + first_channel, run * depth);
  }
}

void run_convolution(const Convolution& layer, const Buffers& buffers) {
  const Channels channels(layer);
  const int32_t depth = layer.window.channels / layer.groups, outputs = layer.outputs / layer.groups;
  const int32_t patch_size = layer.window.rows.taps * layer.window.columns.taps * depth;
  for_each_pixel(layer.window, layer.outputs, buffers, [&](const Pixel& pixel) {
    for (int32_t group = 0; group < layer.groups; ++group) {
      gather_patch(pixel, group * depth, depth, static_cast<int8_t>(layer.input_zero_point), buffers.scratch);
      apply_filters(buffers.scratch, buffers.inputs[1], patch_size, group * outputs, (group + 1) * outputs, channels,
                    pixel.result);
    }
  });
}

bool depthwise_fits(const Convolution& layer, const Step& step) {
  const Window& window = layer.window;
  return window_fits(window, layer.outputs, step) && layer.outputs == window.channels &&
         holds(step.inputs[1], {window.rows.taps, window.columns.taps, window.channels}) && Channels::fit(layer, step);
}

/// Computes a vector of channels for each of the `vectors`, from `channel` on.
template <int... vectors, class... Mask>
[[gnu::always_inline]] inline void depthwise_block(const Convolution& layer, const Pixel& pixel, const int8_t* weight,
                                                   const Channels& channels, int32_t channel, Mask... mask) {
  const auto vector_at = [&](const int8_t* start, int vector) { return load(start + vector * lane_count, mask...); };
  const auto finish = [&](Lanes sums, int vector) {
    channels.finish(sums, channel + vector * lane_count, pixel.result, mask...);
  };
  Lanes sums[] = {splat(vectors * 0)...};
  for (int32_t row = 0, tap = 0; row < layer.window.rows.taps; ++row) {
    for (int32_t column = 0; column < layer.window.columns.taps; ++column, ++tap) {
      const int8_t* weights = weight + tap * layer.outputs + channel;
      if (pixel.rows.in_image(row) && pixel.columns.in_image(column)) {
        const int8_t* inputs = pixel.tap(row, column) + channel;
        ((sums[vectors] = sums[vectors] + vector_at(inputs, vectors) * vector_at(weights, vectors)), ...);
      } else {
        ((sums[vectors] = sums[vectors] + splat(layer.input_zero_point) * vector_at(weights, vectors)), ...);
      }
    }
  }
  (finish(sums[vectors], vectors), ...);
}

void run_depthwise(const Convolution& layer, const Buffers& buffers) {
  constexpr int32_t block = 4 * lane_count;
  const Channels channels(layer);
  for_each_pixel(layer.window, layer.outputs, buffers, [&](const Pixel& pixel) {
    int32_t channel = 0;
    for (; channel + block <= layer.outputs; channel += block)
      depthwise_block<0, 1, 2, 3>(layer, pixel, buffers.inputs[1], channels, channel);
    for (; channel < layer.outputs; channel += lane_count)
      depthwise_block<0>(layer, pixel, buffers.inputs[1], channels, channel, First(layer.outputs - channel));
  });
}

}  // namespace

TAPER_CORTEX_M_KERNEL(linear, Linear, linear_fits, run_linear);
TAPER_CORTEX_M_KERNEL(convolution, Convolution, convolution_fits, run_convolution);
TAPER_CORTEX_M_KERNEL(depthwise, Convolution, depthwise_fits, run_depthwise);

}  // namespace taper::backends::cortex_m
