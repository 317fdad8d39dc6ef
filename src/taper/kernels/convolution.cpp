// Convolution in one to three dimensions, as a product of the weights and a matrix of input patches.

#include <cstring>

#include "taper/kernels/drivers/product.h"
#include "taper/kernels/drivers/window_sums.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

/// Counts through the elements of a filter.
struct Tap {
  int64_t channel;
  int64_t index[3] = {};

  Tap(int64_t row, const Window& window) : channel(row) {
    for (int axis = 2; axis >= 0; channel /= window.axes[axis--].kernel)
      index[axis] = channel % window.axes[axis].kernel;
  }
  void advance(const Window& window) {
    int axis = 2;
    for (; axis >= 0 && ++index[axis] == window.axes[axis].kernel; --axis) index[axis] = 0;
    if (axis < 0) ++channel;
  }
};

/// The matrix with a row for each (channel, tap) and a column for each output position.
class Patches final : public Factor {
 public:
  Patches(const View& channels, const Window& window, bool transposed)
      : first_(channels.dtype, channels.data), window_(window), transposed_(transposed) {}

  void read(const Block& block, Run tile) const override {
    const auto& [depth, height, width] = window_.axes;
    std::memset(tile.data, 0, block.rows * tile_size * size_of(tile.dtype));
    // The block's columns are pieces of output rows; each piece is one run of the input for each tap.
    for (int64_t done = 0, count = 0; done < block.columns; done += count) {
      const int64_t x = (block.column + done) % width.output;
      const int64_t line = (block.column + done) / width.output;
      const int64_t y = line % height.output;
      const int64_t z = line / height.output;
      count = least(block.columns - done, width.output - x);
      Tap tap(block.row, window_);
      for (int64_t row = 0; row < block.rows; ++row, tap.advance(window_)) {
        const int64_t from_z = source(depth, z, tap.index[0]);
        const int64_t from_y = source(height, y, tap.index[1]);
        if (from_z < 0 || from_y < 0) continue;
        const Run input = first_.from(((tap.channel * depth.input + from_z) * height.input + from_y) * width.input);
        read_line(input, x, count, tap.index[2], tile.from(row * tile_size + done));
      }
    }
  }

 private:
  /// The input position that a tap brings to an output position, or -1 if there is none.
  int64_t source(const Slide& slide, int64_t place, int64_t tap) const {
    const int64_t position = transposed_ ? place - slide.position(0, tap) : slide.position(place, tap);
    if (position < 0 || (transposed_ && position % slide.stride != 0)) return -1;
    const int64_t index = transposed_ ? position / slide.stride : position;
    return index < slide.input ? index : -1;
  }

  void read_line(Run input, int64_t x, int64_t count, int64_t tap, Run to) const {
    const Slide& slide = window_.axes[2];
    int64_t first = 0;
    while (first < count && source(slide, x + first, tap) < 0) ++first;
    while (first < count && source(slide, x + count - 1, tap) < 0) --count;
    if (first == count) return;
    Run from = input.from(source(slide, x + first, tap));
    to = to.from(first);
    (transposed_ ? to : from).stride = slide.stride;
    transfer(from, to, transposed_ ? ceil_div(count - first, slide.stride) : count - first);
  }

  Run first_;
  const Window& window_;
  bool transposed_;
};

/// A 3-d view as a matrix, with its last two axes as the columns.
class Flattened final : public Factor {
 public:
  explicit Flattened(const View& view) : view_(view) {}

  void read(const Block& block, Run tile) const override {
    const int64_t period = view_.shape[2];
    for (int64_t done = 0, count = 0; done < block.columns; done += count) {
      const int64_t column = block.column + done;
      count = least(block.columns - done, period - column % period);
      Matrix(view_.select(1, column / period)).read({block.row, block.rows, column % period, count}, tile.from(done));
    }
  }

 private:
  View view_;
};

struct Geometry {
  Window window;
  int64_t groups, inputs, outputs;  ///< Channels are counted per group.
  bool transposed;

  Shape output_shape(const Shape& input) const {
    Shape shape = window.output_shape(input);
    shape[1] = groups * outputs;
    return shape;
  }
};

Status fit_transposed(Window& window, const Shape& extra) {
  TAPER_EXPECT(extra.rank() <= 1 || extra.rank() == window.rank, "the output padding ", extra, " has the wrong length");
  int index = 0;
  for (Slide& slide : window.slides()) {
    TAPER_EXPECT(times(slide.input - 1, slide.stride) <= max_extent, "the stride ", slide.stride, " is too large");
    slide.output = (slide.input - 1) * slide.stride - 2 * slide.padding + slide.reach() +
                   (extra.rank() == 0 ? 0 : extra[index++ % extra.rank()]);
    TAPER_EXPECT(slide.output > 0, "the padding leaves an output of size ", slide.output);
  }
  return {};
}

Result<Geometry> geometry_of(const Shape& input, const Shape& weight, const Shape& stride, const Shape& padding,
                             const Shape& dilation, bool transposed, const Shape& output_padding, int64_t groups) {
  TAPER_EXPECT(input.rank() >= 3 && weight.rank() == input.rank() && groups > 0 && weight[0] % groups == 0 &&
                   input[1] == (transposed ? weight[0] : times(weight[1], groups)) &&
                   times(weight[1], groups) <= max_extent,
               "cannot convolve ", input, " with a weight of shape ", weight, " in ", groups, " groups");
  TAPER_ASSIGN(Window window,
               Window::over(input, input.rank() - 2, weight.span().subspan(2), stride, padding, dilation));
  TAPER_TRY(transposed ? fit_transposed(window, output_padding) : window.fit(false));
  return Geometry{window, groups, input[1] / groups, transposed ? weight[1] : weight[0] / groups, transposed};
}

/// Whether the patches would be nearly all zeros: on each axis, no more taps of a window meet the input than it has
/// positions, and each tap meets a position at most once.
bool is_sparse(const Window& window) {
  constexpr int64_t most_waste = 32;
  int64_t waste = 1;
  for (const Slide& slide : window.axes) waste = times(waste, most(most(slide.kernel, slide.output) / slide.input, 1));
  return waste > most_waste;
}

Status convolve(const Geometry& geometry, const View& input, const View& weight, const View& bias, const View& out,
                Scratch scratch) {
  const auto& [window, groups, inputs, outputs, transposed] = geometry;
  if (out.numel() == 0) return {};
  const int64_t batch = input.shape[0];
  const int64_t depth = inputs * window.taps();
  const View images = input.reshape({batch * groups, inputs, window.inputs()});
  const View results = out.reshape({batch * groups, outputs, window.outputs()});
  const View filters = transposed ? weight.reshape({groups, inputs, outputs, window.taps()}).permute({0, 2, 1, 3})
                                  : weight.reshape({groups, outputs, inputs, window.taps()});
  for (int64_t i = 0; i < batch * groups; ++i) {
    const View image = images.select(0, i), own = filters.select(0, i % groups), result = results.select(0, i);
    const View biases = bias.narrow(0, i % groups * outputs, outputs);
    if (is_sparse(window)) {
      for (int64_t j = 0; j < outputs; ++j)
        sum_windows(window, transposed, image, own.select(0, j), biases.select(0, j), result.select(0, j));
      continue;
    }
    const Matrix addend(biases.dtype, biases.data, biases.strides[0], 0);
    TAPER_TRY(multiply({Flattened(transposed ? own : own.reshape({outputs, 1, depth})),
                        Patches(image, window, transposed), depth, &addend},
                       result, scratch));
  }
  return {};
}

Status convolution(const View& input, const View& weight, const Tensor* bias, const Shape& stride, const Shape& padding,
                   const Shape& dilation, bool transposed, const Shape& output_padding, int64_t groups, Output out,
                   Scratch scratch) {
  TAPER_ASSIGN(const Geometry geometry,
               geometry_of(input.shape, weight.shape, stride, padding, dilation, transposed, output_padding, groups));
  TAPER_ASSIGN(const View result, out.resize(geometry.output_shape(input.shape)));
  TAPER_ASSIGN(const View biases, (bias != nullptr ? View(*bias) : zeros({})).broadcast({result.shape[1]}));
  return convolve(geometry, input, weight, biases, result, scratch);
}

/// The gradient of the weight of a convolution that is not transposed and that makes `results` from `images`. It is a
/// convolution too, with the results as its filters and the batch as its channels.
void weight_gradient(Window window, int64_t groups, const View& images, const View& results, const View& out) {
  for (Slide& slide : window.axes) {
    std::swap(slide.kernel, slide.output);
    std::swap(slide.stride, slide.dilation);
  }
  const int64_t outputs = out.shape[0], inputs = out.shape[1];
  const View filters = out.reshape({outputs * inputs, window.outputs()});
  for (int64_t i = 0; i < filters.shape[0]; ++i) {
    const int64_t input = i / inputs / (outputs / groups) * inputs + i % inputs;
    sum_windows(window, false, images.select(1, input), results.select(1, i / inputs), zeros({}), filters.select(0, i));
  }
}

Status convolution_backward(const View& gradient, const View& input, const View& weight, Unused /*bias_sizes*/,
                            const Shape& stride, const Shape& padding, const Shape& dilation, bool transposed,
                            const Shape& output_padding, int64_t groups, ListOf<bool> wanted, Output of_input,
                            Output of_weight, Output of_bias, Scratch scratch) {
  TAPER_ASSIGN(const Geometry forward,
               geometry_of(input.shape, weight.shape, stride, padding, dilation, transposed, output_padding, groups));
  TAPER_EXPECT(wanted.size() == 3 && gradient.shape == forward.output_shape(input.shape), "a gradient of shape ",
               gradient.shape, " does not go with the convolution");
  Geometry backward{forward.window, groups, forward.outputs, forward.inputs, !transposed};
  for (Slide& slide : backward.window.axes) std::swap(slide.input, slide.output);
  if (wanted[0]) {
    TAPER_ASSIGN(const View result, of_input.resize(input.shape));
    TAPER_TRY(convolve(backward, gradient, weight, zeros({input.shape[1]}), result, scratch));
  }
  if (wanted[1]) {
    TAPER_ASSIGN(const View result, of_weight.resize(weight.shape));
    weight_gradient((transposed ? backward : forward).window, groups, transposed ? gradient : input,
                    transposed ? input : gradient, result);
  }
  if (!wanted[2]) return {};
  TAPER_ASSIGN(const View sums, of_bias.resize({gradient.shape[1]}));
  Reader<double> by_channel(gradient.move_last(~axis_bit(1)));
  for (int64_t channel = 0; channel < sums.numel(); ++channel) {
    double sum = 0;
    for (int64_t left = gradient.numel() / sums.numel(); left > 0; --left) sum += by_channel.next();
    store(sums, channel, sum);
  }
  return {};
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                         \
  KERNEL(aten, convolution, out, run<convolution>, product_scratch) \
  KERNEL(aten, convolution_backward, out, run<convolution_backward>, product_scratch)

TAPER_KERNEL_FAMILY(convolution_kernels, TAPER_TABLE)

}  // namespace taper::kernels
