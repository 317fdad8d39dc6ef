// Pooling and resizing.

#include "taper/backends/neutron/compile/window.h"
#include "taper/ops/core/pooling.h"
#include "taper/ops/core/resize.h"

namespace taper::backends::neutron {
namespace {

using To = Translation;

Placed pool(To& to, Op op, const Placed& x, const Window& window) {
  const Id image = to.arranged(x, channels_last()).id;
  require(window_counts(to.shape(image), window) == Sizes{to.result_shape()[2], to.result_shape()[3]},
          "Neutron's pools have no ceil mode");
  // TFLite's own padding does not count in an average.
  const bool finds_peaks = op == Op::MAX_POOL_2D;
  Sliding sliding =
      prepare_window(to, image, window, finds_peaks ? INT8_MIN : to.quantization(image).zero_point, finds_peaks);
  sliding.attributes.activation = to.take_activation();
  return to.compute(op, {sliding.image}, channels_last(), sliding.attributes);
}

// The ceil mode shows in the result's shape, where it matters.

Placed max_pool(To& to, const ops::MaxPool& args) {
  const auto& [input, kernel, stride, padding, dilation, ceil_mode] = args;
  require(dilation == Sizes{1, 1}, "Neutron's pools have no dilation");
  return pool(to, Op::MAX_POOL_2D, to.rescaled_operand(input), {kernel, stride, padding, dilation});
}

Placed average_pool(To& to, const ops::AvgPool& args) {
  const auto& [input, kernel, stride, padding, ceil_mode, count_include_pad, divisor] = args;
  require(!divisor || *divisor == kernel[0] * kernel[1], "Neutron's average pool takes no divisor");
  require(count_include_pad || padding == Sizes{0, 0}, "Neutron's average pool always counts the padding");
  return pool(to, Op::AVERAGE_POOL_2D, to.shared_operand(input), {kernel, stride, padding, {1, 1}});
}

Placed adaptive_pool(To& to, const ops::AdaptivePool& args) {
  const auto& [input, size] = args;
  const Sizes from = sizes_of(input.shape()), counts = sizes_of(size);
  require(counts[0] > 0 && counts[1] > 0 && from[2] % counts[0] == 0 && from[3] % counts[1] == 0,
          "Neutron needs a result whose sizes divide the input's");
  const Sizes kernel{from[2] / counts[0], from[3] / counts[1]};
  if (kernel == Sizes{1, 1}) return to.operand(input);
  return average_pool(to, {input, kernel, kernel, {0, 0}, false, true, std::nullopt});
}

template <Op op>
Placed resize(To& to, const ops::Resize& args) {
  const auto& [input, size, align_corners, scales] = args;
  const Sizes from = sizes_of(input.shape()), sizes = sizes_of(size);
  const int64_t corner = align_corners ? 1 : 0;
  for (size_t i = 0; i < 2; ++i) {
    const auto fits = [&](int64_t factor) { return sizes[i] - corner == factor * (from[i + 2] - corner); };
    require(!scales && std::ranges::any_of(Sizes{1, 2, 4, 8}, fits), "Neutron resizes only by 1, 2, 4 or 8{}",
            align_corners ? ", measured between the corners" : "");
  }
  if (from == to.result_shape()) return to.operand(input);
  const Placed x = op == Op::RESIZE_BILINEAR ? to.shared_operand(input) : to.rescaled_operand(input);
  return to.compute(op, {to.arranged(x, channels_last()).id, to.integers(sizes)}, channels_last(),
                    {.align_corners = align_corners, .half_pixel_centers = !align_corners});
}

}  // namespace

std::vector<Rule> image_rules() {
  return {rule(ops::max_pool2d, max_pool), rule(ops::avg_pool2d, average_pool),
          rule(ops::adaptive_avg_pool2d, adaptive_pool),
          rule(ops::upsample_nearest2d, resize<Op::RESIZE_NEAREST_NEIGHBOR>),
          rule(ops::upsample_bilinear2d, resize<Op::RESIZE_BILINEAR>)};
}

}  // namespace taper::backends::neutron
