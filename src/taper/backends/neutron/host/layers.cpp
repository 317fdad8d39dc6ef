// Products, and operators that slide a window over an NHWC image.

#include "taper/backends/neutron/host/call.h"

namespace taper::backends::neutron {
namespace {

using tflite::Padding;

/// The windows along one axis of an image.
struct Axis {
  int64_t input, output, taps, stride, dilation, padding;
  bool transposed = false;

  /// The input position that a tap reads, or -1.
  int64_t source(int64_t position, int64_t tap) const {
    int64_t at = transposed ? position + padding - tap : position * stride + tap * dilation - padding;
    if (transposed) at = at % stride == 0 ? at / stride : -1;
    return at >= 0 && at < input ? at : -1;
  }
};

class Windows {
 public:
  /// Only a transposed convolution is given the shape of its result.
  Windows(const Operand& image, const tflite::Attributes& attributes, tflite::Pair taps, const Sizes& given = {})
      : image_(image) {
    const bool same = attributes.padding == Padding::same;
    for (size_t i = 0; i < 2; ++i) {
      const int64_t size = image.shape[i + 1], stride = attributes.stride[i], dilation = attributes.dilation[i];
      require(taps[i] > 0 && stride > 0 && dilation > 0, "its window, stride and dilation must be positive");
      const int64_t extent = (taps[i] - 1) * dilation + 1;
      const int64_t output = !given.empty() ? given[i + 1] : (size - (same ? 1 : extent) + stride) / stride;
      const int64_t padding = same ? tflite::same_padding(given.empty() ? size : output, extent, stride) : 0;
      axes_[i] = {size, output, taps[i], stride, dilation, padding, !given.empty()};
    }
  }

  Sizes result_shape(int64_t channels) const { return {image_.shape[0], axes_[0].output, axes_[1].output, channels}; }

  /// Calls `visit` for each pixel of the result in order, with the pixel under each tap, or null for padding.
  void each(const std::function<void(std::span<const int8_t* const>)>& visit) const {
    const auto& [rows, columns] = axes_;
    std::vector<const int8_t*> pixels(rows.taps * columns.taps);
    for (int64_t place = 0; place < image_.shape[0] * rows.output * columns.output; ++place) {
      const int64_t x = place % columns.output, y = place / columns.output % rows.output;
      const int64_t first_row = place / (columns.output * rows.output) * rows.input;
      auto pixel = pixels.begin();
      for (int64_t i = 0; i < rows.taps; ++i) {
        for (int64_t j = 0, row = rows.source(y, i); j < columns.taps; ++j) {
          const int64_t column = columns.source(x, j);
          *pixel++ = row < 0 || column < 0
                         ? nullptr
                         : image_.data + ((first_row + row) * columns.input + column) * image_.shape[3];
        }
      }
      visit(pixels);
    }
  }

 private:
  Operand image_;
  std::array<Axis, 2> axes_;
};

/// A layer's weight and bias.
struct Filter {
  Filter(const Call& call, const Operand& input, size_t weight_index, size_t bias_index, size_t rank, int32_t axis) {
    const tflite::Tensor& weight = call.constant(weight_index, DType::i8, rank);
    const auto& [stored_scales, zero_point, scale_axis] = weight.quantization;
    shape = weight.shape;
    data = reinterpret_cast<const int8_t*>(weight.data.bytes.data());
    bias = call.integers(bias_index, shape[axis]);
    const bool per_channel = stored_scales.size() == bias.size() && scale_axis == axis;
    require(zero_point == 0 && (per_channel || stored_scales.size() == 1),
            "its weight is not symmetric, with one scale or one for each output channel");
    for (size_t i = 0; i < bias.size(); ++i) scales.push_back(input.scale * stored_scales[per_channel ? i : 0]);
  }

  int64_t channels() const { return std::ssize(bias); }
  double real(int64_t channel, int64_t sum) const { return static_cast<double>(sum + bias[channel]) * scales[channel]; }

  Sizes shape, bias;
  const int8_t* data;
  /// Of the sums.
  std::vector<double> scales;
};

/// Blocks of a fixed length are what lets the compiler use vectors.
int64_t dot(const int16_t* a, const int8_t* b, int64_t length) {
  constexpr int64_t block = 16;
  int64_t sum = 0, done = 0;
  for (; done + block <= length; done += block) {
    int32_t part = 0;
    for (int64_t i = 0; i < block; ++i) part += a[done + i] * int16_t{b[done + i]};
    sum += part;
  }
  for (; done < length; ++done) sum += int64_t{a[done]} * b[done];
  return sum;
}

/// For a filter with a row for each output channel.
Step dense_layer(const Operand& image, const Windows& windows, const Filter& filter, const Target& target) {
  const int64_t depth = image.shape[3];
  require(filter.shape.back() == depth, "its input has {} channels, and its weight {}", depth, filter.shape.back());
  return [=] {
    std::vector<int16_t> patch(product(filter.shape) / filter.channels());
    int8_t* out = target.data;
    windows.each([&](std::span<const int8_t* const> pixels) {
      auto next = patch.begin();
      for (const int8_t* pixel : pixels) {
        for (int64_t i = 0; i < depth; ++i) *next++ = static_cast<int16_t>(pixel ? pixel[i] - image.zero_point : 0);
      }
      const int64_t length = std::ssize(patch);
      for (int64_t i = 0; i < filter.channels(); ++i)
        *out++ = target.rounded(filter.real(i, dot(patch.data(), filter.data + i * length, length)));
    });
  };
}

Step convolution(const Call& call) {
  const Operand image = call.operand(0, 4);
  const Filter filter(call, image, 1, 2, 4, 0);
  const Windows windows(image, call.attributes(), {filter.shape[1], filter.shape[2]});
  return dense_layer(image, windows, filter, call.target(windows.result_shape(filter.channels())));
}

Step transposed_convolution(const Call& call) {
  const Operand image = call.operand(2, 4);
  const Filter filter(call, image, 1, 3, 4, 0);
  const Windows windows(image, call.attributes(), {filter.shape[1], filter.shape[2]}, call.integers(0, 4));
  return dense_layer(image, windows, filter, call.target(windows.result_shape(filter.channels())));
}

Step fully_connected(const Call& call) {
  Operand rows = call.operand(0, 2);
  const Filter filter(call, rows, 1, 2, 2, 0);
  rows.shape = {rows.shape[0], 1, 1, rows.shape[1]};
  return dense_layer(rows, Windows(rows, {}, {1, 1}), filter, call.target({rows.shape[0], filter.channels()}));
}

Step depthwise_convolution(const Call& call) {
  const Operand image = call.operand(0, 4);
  const Filter filter(call, image, 1, 2, 4, 3);
  const int64_t channels = filter.channels(), multiplier = channels / image.shape[3];
  require(filter.shape[0] == 1 && channels % image.shape[3] == 0, "its weight does not fit its input");
  const Windows windows(image, call.attributes(), {filter.shape[1], filter.shape[2]});
  return [=, target = call.target(windows.result_shape(channels))] {
    int8_t* out = target.data;
    windows.each([&](std::span<const int8_t* const> pixels) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        const int64_t source = channel / multiplier;
        int64_t sum = 0;
        for (int64_t tap = 0; tap < std::ssize(pixels); ++tap) {
          if (pixels[tap] != nullptr)
            sum += int64_t{pixels[tap][source] - image.zero_point} * filter.data[tap * channels + channel];
        }
        *out++ = target.rounded(filter.real(channel, sum));
      }
    });
  };
}

Step pool(const Call& call) {
  const Operand image = call.operand(0, 4);
  const Windows windows(image, call.attributes(), call.attributes().window);
  // Padding lets a window be larger than the image, but a far larger one would only take time and memory.
  const auto [height, width] = call.attributes().window;
  require(height * width <= std::max<int64_t>(image.shape[1] * image.shape[2], 1 << 16), "its window is too large");
  const bool averages = call.op() == Op::AVERAGE_POOL_2D;
  return [=, target = call.target(windows.result_shape(image.shape[3]))] {
    int8_t* out = target.data;
    windows.each([&](std::span<const int8_t* const> pixels) {
      for (int64_t channel = 0; channel < image.shape[3]; ++channel) {
        double sum = 0, count = 0, peak = -HUGE_VAL;
        for (const int8_t* pixel : pixels) {
          if (pixel == nullptr) continue;
          sum += image.real(pixel[channel]);
          peak = std::max(peak, image.real(pixel[channel]));
          ++count;
        }
        *out++ = target.rounded(averages ? sum / count : peak);
      }
    });
  };
}

Step batch_matmul(const Call& call) {
  const Operand a = call.operand(0, 3), b = call.operand(1, 3);
  const int64_t rows = a.shape[1], depth = a.shape[2], columns = b.shape[2];
  require(a.shape[0] == b.shape[0] && b.shape[1] == depth, "its operands do not fit each other");
  return [=, target = call.target({a.shape[0], rows, columns})] {
    for (int64_t row = 0; row < a.shape[0] * rows; ++row) {
      const int8_t* matrix = b.data + row / rows * depth * columns;
      for (int64_t column = 0; column < columns; ++column) {
        double sum = 0;
        for (int64_t i = 0; i < depth; ++i)
          sum += a.real(a.data[row * depth + i]) * b.real(matrix[i * columns + column]);
        target.data[row * columns + column] = target.rounded(sum);
      }
    }
  };
}

}  // namespace

Step layer_step(const Call& call) {
  switch (call.op()) {
    case Op::CONV_2D: return convolution(call);
    case Op::DEPTHWISE_CONV_2D: return depthwise_convolution(call);
    case Op::TRANSPOSE_CONV: return transposed_convolution(call);
    case Op::FULLY_CONNECTED: return fully_connected(call);
    case Op::BATCH_MATMUL: return batch_matmul(call);
    case Op::AVERAGE_POOL_2D:
    case Op::MAX_POOL_2D: return pool(call);
    default: return {};
  }
}

}  // namespace taper::backends::neutron
