// 3x3 convolution by Winograd's F(4x4, 3x3): 36 products over transformed patches and weights do the work of 144.
//
// Transformed weights are four times as large, and on small images reading them would take longer than the products. So
// the weights are packed as for any convolution, and each call transforms them, a piece at a time, in the cache.
//
// Quantized, each float stands for a word of two channels, and the sums are exactly those of a direct convolution.
#include <algorithm>

#include "taper/cpu/machine.h"
#include "taper/cpu/steps/conv.h"
#include "taper/cpu/steps/copy.h"

namespace taper::cpu {
namespace {

constexpr int points = winograd_patch * winograd_patch;
constexpr int tile_pixels = winograd_tile * winograd_tile;
constexpr int64_t taps = 9;
/// Deeper passes push the transformed weights out of the nearest cache, and shallower ones are mostly overhead.
constexpr int64_t pass_depth = 64;
static_assert(2 * pass_depth <= winograd_exact_channels);

/// Keeps arrays that are walked together from falling in the same cache sets.
int64_t staggered(int64_t floats) { return round_up(floats, 32) + 16; }

View filters_of(const Job& job) {
  const View& weight = job.inputs[1];
  return weight.broadcast_to({1, weight.shape[0], weight.shape[1], 3, 3});
}

Panels pack_filters(const Job& job) {
  return (job.inputs[0].is_plain() ? pack_panels : pack_words)(job.planner, filters_of(job));
}

class WinogradStep {
 public:
  WinogradStep(const Conv& op, const Job& job)
      : output_{job.shape[2], job.shape[3]},
        grid_{divide_up(output_.rows, winograd_tile), divide_up(output_.columns, winograd_tile)},
        weights_(pack_filters(job)) {
    Planner& planner = job.planner;
    const Encoded& x = job.inputs[0];
    if (x.is_plain()) {
      transforms_ = &planner.kernels().winograd;
      padding_ = op.sliding.pad_before;
      source_ = with_dense_rows(planner, x.permuted(channels_last));
      bias_ = dense(planner, job.optional_input(2)).start;
      epilogue_ = Epilogue(planner, job.tail, job.shape, channels_last, Epilogue::Addend::supported);
    } else {
      transforms_ = &planner.kernels().winograd_of_pairs;
      source_ = word_image(planner, x, 1, op.sliding.pad_before, op.sliding.pad_after).permuted(channels_last);
      bias_ = pack_offsets(planner, filters_of(job), word_zero_point(planner, x) - winograd_byte_centre);
      rescaler_.emplace(job, channels_last, RescaleArgs::Sums::integers);
    }
    convolved_ = planner.allocate(job.shape, channels_last);
    result_ = rescaler_ ? planner.allocate(job.shape, channels_last, rescaler_->dtype()) : convolved_;
    flops_ = uint64_t{2} * job.shape.numel() * x.shape[1] * taps;
    choose_tasks(planner);
  }

  const View& result() const { return result_; }
  uint64_t flops() const { return flops_; }

  void operator()(const Frame& frame) const {
    frame.parallel(tiles_.parts * panels_.parts, [&](int64_t task, Scratch scratch) {
      const Range tiles = tiles_[task / panels_.parts];
      const Range panels = panels_[task % panels_.parts];
      for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
        transform_patch(frame, tile, scratch[patches_] + (tile - tiles.begin) * pass_channels_);
      }
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) convolve(frame, scratch, tiles, panel);
      for (int64_t tile = tiles.begin; tile < tiles.end && (rescaler_ || epilogue_.has_rest()); ++tile)
        apply_rest(frame, tile, panels);
    });
  }

 private:
  void choose_tasks(Planner& planner) {
    const int threads = planner.threads();
    // A block's patches should stay in the cache, but each block transforms the weights again.
    const int64_t block_tiles = std::clamp<int64_t>(cache_floats() / 2 / (points * source_.shape[3]), 30, 64);
    tiles_ = Split::at_most(result_.shape[0] * grid_.rows * grid_.columns, block_tiles);
    panels_ = {weights_.layout.count(), 1};
    if (tiles_.parts >= threads) {
      tiles_.parts = round_up(tiles_.parts, threads);
    } else {
      panels_.parts = std::min(panels_.count, divide_up(threads, tiles_.parts));
    }

    const int64_t width = weights_.layout.widest();
    pass_channels_ = std::min<int64_t>(round_up(source_.shape[3], 16), pass_depth);
    passes_ = divide_up(source_.shape[3], pass_channels_);
    patch_stride_ = staggered(tiles_.largest() * pass_channels_);
    weight_stride_ = staggered(pass_channels_ * width);
    sum_stride_ = staggered(tiles_.largest() * width);
    patches_ = planner.scratch<float>(passes_ * points * patch_stride_);
    transformed_weights_ = planner.scratch<float>(winograd_patch * weight_stride_);
    sums_ = planner.scratch<float>(points * sum_stride_);
    zeros_.resize(pass_channels_);
    plain_patch_ = planner.scratch<float>(weights_.layout.depth());
  }

  /// A tile's first output pixel, and how many of its pixels are inside the image.
  struct Place {
    int64_t image;
    int64_t y;
    int64_t x;
    int64_t pixel;
    Extent extent;
  };

  Place place_of(int64_t tile) const {
    const int64_t image = tile / grid_.columns / grid_.rows;
    const int64_t y = tile / grid_.columns % grid_.rows * winograd_tile;
    const int64_t x = tile % grid_.columns * winograd_tile;
    const Extent extent{std::min<int64_t>(winograd_tile, output_.rows - y),
                        std::min<int64_t>(winograd_tile, output_.columns - x)};
    return {image, y, x, (image * output_.rows + y) * output_.columns + x, extent};
  }

  int64_t channels_in(int64_t pass) const { return std::min(pass_channels_, source_.shape[3] - pass * pass_channels_); }

  /// The input pixel at that place in a tile's patch, or null in the padding.
  const float* input_at(const Frame& frame, const Place& place, int64_t down, int64_t across) const {
    const int64_t y = place.y + down - padding_[0];
    const int64_t x = place.x + across - padding_[1];
    if (y < 0 || y >= source_.shape[1] || x < 0 || x >= source_.shape[2]) return nullptr;
    return frame.at(source_.start) + place.image * source_.strides[0] + y * source_.strides[1] + x * source_.strides[2];
  }

  void transform_patch(const Frame& frame, int64_t tile, float* target) const {
    const Place place = place_of(tile);
    const float* inputs[points];
    for (int i = 0; i < points; ++i) inputs[i] = input_at(frame, place, i / winograd_patch, i % winograd_patch);
    for (int64_t pass = 0; pass < passes_; ++pass) {
      const float* pixels[points];
      for (int i = 0; i < points; ++i)
        pixels[i] = inputs[i] != nullptr ? inputs[i] + pass * pass_channels_ : zeros_.data();
      transforms_->input(pixels, channels_in(pass), {target + pass * points * patch_stride_, patch_stride_});
    }
  }

  void convolve(const Frame& frame, Scratch scratch, Range tiles, int64_t panel) const {
    for (int64_t pass = 0; pass < passes_; ++pass) {
      multiply_pass(frame, scratch, tiles.size(), panel, pass);
      // Integer sums are exact only over so many channels, so each pass is transformed back by itself.
      if (!rescaler_ && pass + 1 < passes_) continue;
      for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
        const float* sums = scratch[sums_] + (tile - tiles.begin) * weights_.layout.width(panel);
        if (!store_tile(frame, tile, panel, sums, rescaler_ && pass > 0))
          convolve_directly(frame, tile, panel, scratch[plain_patch_]);
      }
    }
  }

  void multiply_pass(const Frame& frame, Scratch scratch, int64_t tiles, int64_t panel, int64_t pass) const {
    const int64_t width = weights_.layout.width(panel);
    const int64_t channels = channels_in(pass);
    const float* weights =
        frame.at(weights_.start) + weights_.layout.offset(panel) + pass * pass_channels_ * taps * width;
    // Each product fetches its share of the next pass's weights.
    const int64_t pass_floats = channels * taps * width;
    const int64_t share = divide_up(pass_floats, points);
    GemmArgs args{.extent = {tiles, width}, .depth = channels, .a_columns = adjacent_columns()};
    args.accumulate = pass > 0 && !rescaler_;
    for (int point = 0; point < points; ++point) {
      const int column = point % winograd_patch;
      if (column == 0) {
        transforms_->weights(point / winograd_patch, {channels, width}, weights,
                             {scratch[transformed_weights_], weight_stride_});
      }
      args.a = {scratch[patches_] + (pass * points + point) * patch_stride_, pass_channels_, nullptr};
      args.panel = scratch[transformed_weights_] + column * weight_stride_;
      args.c = {scratch[sums_] + point * sum_stride_, width, nullptr};
      args.prefetch = prefetch_of(weights, pass_floats + point * share, share);
      (rescaler_ ? frame.kernels.dot.gemm : frame.kernels.gemm)(args);
    }
  }

  bool store_tile(const Frame& frame, int64_t tile, int64_t panel, const float* sums, bool accumulate) const {
    const Place place = place_of(tile);
    const Range channels = weights_.layout.columns(panel);
    float* output = output_at(frame, place.pixel, channels.begin);
    const Source addend =
        accumulate ? Source{output, result_.shape[1]} : epilogue_.addend(frame, place.pixel, channels.begin);
    const float* bias = accumulate ? nullptr : frame.element(bias_, channels.begin);
    float* pixels[tile_pixels] = {};
    const float* addends[tile_pixels];
    for (int64_t y = 0; y < place.extent.rows; ++y) {
      for (int64_t x = 0; x < place.extent.columns; ++x) {
        pixels[y * winograd_tile + x] = output + (y * output_.columns + x) * result_.shape[1];
        addends[y * winograd_tile + x] = addend.data + (y * output_.columns + x) * addend.stride;
      }
    }
    return transforms_->output({sums, sum_stride_}, channels.size(), bias, addend.data != nullptr ? addends : nullptr,
                               epilogue_.clamp(), pixels);
  }

  /// The transforms turn one infinity or NaN into NaN all over a tile, so such a tile is done again the plain way.
  void convolve_directly(const Frame& frame, int64_t tile, int64_t panel, float* patch) const {
    const Place place = place_of(tile);
    const int64_t channel = weights_.layout.columns(panel).begin;
    for (int64_t y = 0; y < place.extent.rows; ++y) {
      for (int64_t x = 0; x < place.extent.columns; ++x) {
        for (int64_t tap = 0; tap < taps; ++tap) {
          const float* input = input_at(frame, place, y + tap / 3, x + tap % 3);
          for (int64_t i = 0; i < source_.shape[3]; ++i) patch[i * taps + tap] = input != nullptr ? input[i] : 0;
        }
        const int64_t pixel = place.pixel + y * output_.columns + x;
        const GemmArgs args{.extent = {1, 0},
                            .a = {patch},
                            .panel = frame.at(weights_.start),
                            .c = {output_at(frame, pixel, channel)},
                            .bias = frame.element(bias_, channel),
                            .addend = epilogue_.addend(frame, pixel, channel),
                            .clamp = epilogue_.clamp()};
        multiply(frame.kernels.gemm, args, weights_.layout, {panel, panel + 1}, panel);
      }
    }
  }

  void apply_rest(const Frame& frame, int64_t tile, Range panels) const {
    const Place place = place_of(tile);
    const Range channels = weights_.layout.columns(panels);
    for (int64_t y = 0; y < place.extent.rows; ++y) {
      const int64_t pixel = place.pixel + y * output_.columns;
      const Extent extent{place.extent.columns, channels.size()};
      const Target pixels{output_at(frame, pixel, channels.begin), result_.shape[1]};
      if (rescaler_) rescaler_->store(frame, pixel, channels.begin, extent, pixels, result_.start);
      epilogue_.apply_rest(frame, pixel, channels.begin, extent, pixels);
    }
  }

  float* output_at(const Frame& frame, int64_t pixel, int64_t channel) const {
    return frame.at(convolved_.start) + pixel * result_.shape[1] + channel;
  }

  Extent output_;
  /// The tiles of one image.
  Extent grid_;
  Panels weights_;
  const WinogradKernels* transforms_ = nullptr;
  /// Channels last. Words have their padding already.
  View source_;
  Pair padding_{};
  Ref bias_;
  /// Quantized, the rescaler does the epilogue's work, from `convolved_` to `result_`. In float those two are one.
  Epilogue epilogue_;
  std::optional<Rescaler> rescaler_;
  View convolved_;
  View result_;
  uint64_t flops_ = 0;

  Split tiles_;
  Split panels_;
  /// The input channels are taken in passes.
  int64_t pass_channels_ = 0;
  int64_t passes_ = 0;
  /// [pass][point][tile][channel]
  Slot<float> patches_;
  int64_t patch_stride_ = 0;
  /// [point of one row][channel][output channel]
  Slot<float> transformed_weights_;
  int64_t weight_stride_ = 0;
  /// [point][tile][output channel]
  Slot<float> sums_;
  int64_t sum_stride_ = 0;
  std::vector<float> zeros_;
  Slot<float> plain_patch_;
};

}  // namespace

View lower_winograd(const Conv& op, const Job& job) {
  return add_work(job.planner, job.inputs[0].is_plain() ? "conv 3x3 winograd" : "int8 conv 3x3 winograd",
                  WinogradStep(op, job));
}

}  // namespace taper::cpu
