#include "taper/cpu/steps/conv.h"

#include <numeric>

#include "taper/cpu/fusion.h"
#include "taper/cpu/steps/copy.h"

namespace taper::cpu {
namespace {

/// The image with a border of zeros, in a layout that the product reads well.
View padded_image(Planner& planner, const View& image, const Pair& before, const Pair& after) {
  // A few planes, such as the colours of a network's input, are best read as they are.
  const int64_t channels = image.shape[1];
  const bool planar = channels <= 4 && image.strides[1] != 1;
  if (before == Pair{} && after == Pair{}) {
    return planar ? image : with_dense_rows(planner, image.permuted(channels_last)).permuted(inverse(channels_last));
  }
  const View padded = allocate_padded_image(planner, image.shape, before, after, planar ? row_major(4) : channels_last);
  copy(planner, image, fill_border(planner, padded, {0, 0, before[0], before[1]}, image.shape, 0));
  return padded;
}

/// [group | image, y, x | channel / run, tap y, tap x, channel % run] over a padded image, with no copy.
Matrices patches_of(const View& image, int64_t groups, const Pair& pixels, const Pair& taps, const Pair& stride,
                    const Pair& dilation, int64_t run = 1) {
  const int64_t channels = image.shape[1] / groups;
  const Shape& s = image.strides;
  const Shape shape{groups, image.shape[0], pixels[0], pixels[1], channels / run, taps[0], taps[1], run};
  const Shape strides{channels * s[1],    s[0], stride[0] * s[2], stride[1] * s[3], run * s[1], dilation[0] * s[2],
                      dilation[1] * s[3], s[1]};
  return {{image.start, image.dtype, shape, strides}, 1, 3};
}

/// Splits the first axis in two, which any strides allow.
View split_groups(const View& view, int64_t groups) {
  return *view.reshaped({groups, view.shape[0] / groups, view.shape[1], view.shape[2], view.shape[3]});
}

/// [group | image, y, x | channel]
Matrices pixels_of(const View& result, int64_t groups) {
  return {split_groups(result.permuted({1, 0, 2, 3}), groups).permuted({0, 2, 3, 4, 1}), 1, 3};
}

/// Along one axis of a transposed convolution, the outputs that are a stride apart all use the same taps. They are an
/// ordinary convolution of the input with those taps, taken backwards.
struct Phase {
  int64_t outputs = 0;
  int64_t first_tap = 0;
  int64_t taps = 0;
  int64_t tap_step = 1;
  /// The input that the first tap of the first output reads, and how much further back each next tap reads.
  int64_t first_input = 0;
  int64_t input_step = 1;

  Phase(const Sliding& sliding, int axis, int64_t window, int64_t size, int64_t first_output) {
    const int64_t stride = sliding.stride[axis];
    const int64_t dilation = sliding.dilation[axis];
    const int64_t position = first_output + sliding.pad_before[axis];
    outputs = divide_up(size - first_output, stride);
    tap_step = stride / std::gcd(stride, dilation);
    input_step = dilation / std::gcd(stride, dilation);
    for (int64_t tap = 0; tap < std::min(window, tap_step); ++tap) {
      if ((position - tap * dilation) % stride != 0) continue;
      first_tap = tap;
      taps = divide_up(window - tap, tap_step);
      first_input = (position - tap * dilation) / stride;
    }
  }
};

}  // namespace

Product conv_product(const Conv& op, const Job& job) {
  Planner& planner = job.planner;
  const View& weight = job.inputs[1];
  const Sliding& sliding = op.sliding;
  const Encoded& x = job.inputs[0];
  const View image = x.is_plain() ? padded_image(planner, x, sliding.pad_before, sliding.pad_after)
                                  : word_image(planner, x, op.groups, sliding.pad_before, sliding.pad_after);
  const Matrices patches =
      patches_of(image, op.groups, {job.shape[2], job.shape[3]}, {weight.shape[2], weight.shape[3]}, sliding.stride,
                 sliding.dilation, x.is_plain() ? 1 : planner.kernels().dot.run_words);
  const View filters = split_groups(weight, op.groups);
  const Indexer groups({op.groups}, {1});
  if (x.is_plain()) {
    return {patches, pack_panels(planner, filters), groups, dense(planner, job.optional_input(2)).start,
            Epilogue(planner, job.tail, job.shape, channels_last, Epilogue::Addend::supported)};
  }
  const Ref offsets = pack_offsets(planner, filters, word_zero_point(planner, x));
  return {patches, pack_words(planner, filters), groups, offsets,
          Rescaler(job, channels_last, RescaleArgs::Sums::integers)};
}

View lower(const Conv& op, const Job& job) {
  const Shape& weight = job.inputs[1].shape;
  const bool integer = !job.inputs[0].is_plain();
  if (job.inputs[0].shape.numel() > 0) {
    if (is_depthwise(op, weight)) return lower_depthwise(op, job);
    // Transformed bytes need 16 bits, which would cost an instruction for bytes half its speed.
    const bool has_winograd = !integer || job.planner.kernels().dot.word_depth == 2;
    if (has_winograd && suits_winograd(op, weight, job.shape)) return lower_winograd(op, job);
  }
  Product product = conv_product(op, job);
  const View result =
      job.planner.allocate(job.shape, channels_last, integer ? product.rescaler()->dtype() : DType::f32);
  const std::string kernel = std::string(integer ? "int8 " : "") + (weight[2] * weight[3] == 1 ? "conv 1x1" : "conv");
  add_product(job.planner, kernel, std::move(product), pixels_of(result, op.groups), job.shape[1]);
  return result;
}

View lower(const TransposedConv& op, const Job& job) {
  Planner& planner = job.planner;
  const View& weight = job.inputs[1];
  const Sliding& sliding = op.sliding;
  std::vector<Phase> phases[2];
  Pair before{};
  Pair after{};
  for (int i : {0, 1}) {
    for (int64_t first = 0; first < std::min(sliding.stride[i], job.shape[2 + i]); ++first) {
      const Phase& phase = phases[i].emplace_back(sliding, i, weight.shape[2 + i], job.shape[2 + i], first);
      if (phase.taps == 0) continue;
      before[i] = std::max(before[i], (phase.taps - 1) * phase.input_step - phase.first_input);
      after[i] = std::max(after[i], phase.first_input + phase.outputs - job.inputs[0].shape[2 + i]);
    }
  }

  const View image = padded_image(planner, job.inputs[0], before, after);
  const Ref bias = dense(planner, job.optional_input(2)).start;
  const View result = planner.allocate(job.shape, channels_last);
  for (int64_t first_y = 0; first_y < std::ssize(phases[0]); ++first_y) {
    for (int64_t first_x = 0; first_x < std::ssize(phases[1]); ++first_x) {
      const Phase& y = phases[0][first_y];
      const Phase& x = phases[1][first_x];
      const View corner = image.sliced(2, before[0] + y.first_input, 1).sliced(3, before[1] + x.first_input, 1);
      const View taps = weight.sliced(2, y.first_tap, y.taps, y.tap_step).sliced(3, x.first_tap, x.taps, x.tap_step);
      const View outputs =
          result.sliced(2, first_y, y.outputs, sliding.stride[0]).sliced(3, first_x, x.outputs, sliding.stride[1]);
      Product product(patches_of(corner, op.groups, {y.outputs, x.outputs}, {y.taps, x.taps}, {1, 1},
                                 {-y.input_step, -x.input_step}),
                      pack_panels(planner, split_groups(taps, op.groups).permuted({0, 2, 1, 3, 4})),
                      Indexer({op.groups}, {1}), bias, Epilogue());
      add_product(planner, "transposed conv", std::move(product), pixels_of(outputs, op.groups), job.shape[1]);
    }
  }
  return result;
}

}  // namespace taper::cpu
