// Depthwise convolution, one band of rows and one panel of channels at a time. That much of the input is put in scratch
// memory with a border of zeros: copied there, or computed there by the convolution before, whose result then never
// leaves the cache.
//
// Quantized, the band and the weights hold whole numbers as floats. Their sums are exact, and the kernel is the same.
#include <algorithm>

#include "taper/cpu/machine.h"
#include "taper/cpu/steps/conv.h"
#include "taper/cpu/steps/copy.h"

namespace taper::cpu {
namespace {

Panels pack_taps(Planner& planner, const View& weight) {
  const View taps = *weight.reshaped({1, weight.shape[0], weight.shape[2], weight.shape[3]});
  if (weight.dtype == DType::f32) return pack_panels(planner, taps);
  const PanelLayout layout(planner.kernels(), taps.shape[1], taps.shape.product(2, 4));
  const auto pack = [=](const Frame& frame, float* target, const Planner::DoneWith& /*done_with*/) {
    const Indexer offsets(taps, 2, 4);
    for (int64_t panel = 0; panel < layout.count(); ++panel) {
      const Range channels = layout.columns(panel);
      for (int64_t tap = 0; tap < layout.depth(); ++tap) {
        const int8_t* source = frame.at<int8_t>(taps.start) + offsets[tap];
        for (int64_t channel = channels.begin; channel < channels.begin + layout.width(panel); ++channel) {
          *target++ = channel < channels.end ? static_cast<float>(source[channel * taps.strides[1]]) : 0;
        }
      }
    }
  };
  return {planner.pack({taps}, {PackForm::levels}, layout.floats(), pack), layout};
}

class DepthwiseStep {
 public:
  /// The input has the shape `input`, and is the result of `producer` if there is one.
  DepthwiseStep(const Conv& op, const Job& job, const Shape& input, std::optional<Product> producer)
      : sliding_(op.sliding),
        input_{input[2], input[3]},
        output_{job.shape[2], job.shape[3]},
        images_(input[0]),
        channels_(input[1]),
        producer_(std::move(producer)),
        weights_(pack_taps(job.planner, job.inputs[1])),
        window_height_(span_of(job.inputs[1].shape[2], sliding_.dilation[0])),
        pixel_floats_(weights_.layout.widest()),
        row_floats_((sliding_.pad_before[1] + input_.columns + sliding_.pad_after[1]) * pixel_floats_) {
    Planner& planner = job.planner;
    if (!producer_) source_ = job.inputs[0].over(with_dense_rows(planner, job.inputs[0].permuted(channels_last)));
    if (job.inputs[1].is_plain()) {
      bias_ = dense(planner, job.optional_input(2)).start;
      epilogue_ = Epilogue(planner, job.tail, job.shape, channels_last, Epilogue::Addend::unsupported);
    } else {
      rescaler_.emplace(job, channels_last, RescaleArgs::Sums::floats);
    }
    result_ = planner.allocate(job.shape, channels_last, rescaler_ ? rescaler_->dtype() : DType::f32);
    flops_ = uint64_t{2} * job.shape.numel() * weights_.layout.depth() +
             (producer_ ? producer_->flops(planner.kernels()) : 0);
    choose_kernel(planner, job.inputs[1].shape);
    choose_tasks(job.planner);
  }

  const View& result() const { return result_; }
  uint64_t flops() const { return flops_; }

  void operator()(const Frame& frame) const {
    frame.parallel(images_ * bands_.parts * panels_.parts, [&](int64_t task, Scratch scratch) {
      const int64_t band = task / panels_.parts;
      run(frame, scratch, band / bands_.parts, bands_[band % bands_.parts], panels_[task % panels_.parts]);
    });
  }

 private:
  int64_t input_rows(int64_t output_rows) const { return (output_rows - 1) * sliding_.stride[0] + window_height_; }

  void choose_kernel(Planner& planner, const Shape& weight) {
    const Kernels& kernels = planner.kernels();
    // Outputs that are a dilation apart share their inputs just as neighbours do without one.
    const int64_t stride = sliding_.stride[1];
    const int64_t dilation = sliding_.dilation[1];
    const DepthwiseKernel* general = std::end(kernels.depthwise) - 1;
    kernel_ = std::find_if(kernels.depthwise, general, [&](const DepthwiseKernel& kernel) {
      return kernel.run_length == weight[3] && kernel.step == stride && (stride == 1 || dilation == 1);
    });
    phases_ = kernel_ == general ? 1 : dilation;
    tap_stride_ = (kernel_ == general ? stride : dilation) * pixel_floats_;
    if (!planner.reserve_table(run_offsets_, weight[2] * divide_up(weight[3], kernel_->run_length))) return;
    for (int64_t y = 0; y < weight[2]; ++y) {
      for (int64_t x = 0; x < weight[3]; x += kernel_->run_length) {
        run_offsets_.push_back(y * sliding_.dilation[0] * row_floats_ + x * dilation * pixel_floats_);
      }
    }
  }

  void choose_tasks(Planner& planner) {
    // Rows that two bands share are made twice, so a band is several times as tall as that overlap.
    const int64_t stride = sliding_.stride[0];
    const int64_t overlap = std::max<int64_t>(window_height_ - stride, 0);
    const int64_t rows_in_cache = cache_floats() / 4 / row_floats_;
    const int64_t least_rows = std::max<int64_t>(6 * overlap / stride, 1);
    bands_ = Split::at_most(output_.rows, std::max((rows_in_cache - overlap) / stride, least_rows));
    panels_ = {weights_.layout.count(), 1};
    const int threads = planner.threads();
    if (images_ * bands_.parts >= threads) {
      if (images_ % threads != 0 && bands_.parts > 1)
        bands_.parts = std::min(bands_.count, round_up(bands_.parts, threads));
    } else if (output_.rows / threads >= least_rows) {
      // The layers around this one share out rows too. To make a few rows twice is quicker than to pass half of the
      // result between cores.
      bands_.parts = threads;
    } else {
      panels_.parts = std::min<int64_t>(panels_.count, threads);
      bands_.parts = std::min(bands_.count, std::max(bands_.parts, threads / panels_.parts));
    }

    const int64_t rows = input_rows(bands_.largest());
    band_ = planner.scratch<float>(rows * row_floats_);
    if (rescaler_) sums_ = planner.scratch<float>(bands_.largest() * output_.columns * pixel_floats_);
    if (!producer_) return;
    const int64_t pixels = std::min(rows, input_.rows) * input_.columns;
    producer_rows_ = planner.scratch<int64_t>(pixels);
    band_pixels_ = planner.scratch<int64_t>(pixels);
  }

  /// Zeroes all of a band but the pixels of the rows in `filled`.
  void clear_border(float* band, int64_t rows, Range filled) const {
    float* next = band;
    for (int64_t row = filled.begin; row < filled.end; ++row) {
      float* pixels = band + row * row_floats_ + sliding_.pad_before[1] * pixel_floats_;
      std::fill(next, pixels, 0.0F);
      next = pixels + input_.columns * pixel_floats_;
    }
    std::fill(next, band + rows * row_floats_, 0.0F);
  }

  void run(const Frame& frame, Scratch scratch, int64_t image, Range outputs, Range panels) const {
    const int64_t top = outputs.begin * sliding_.stride[0] - sliding_.pad_before[0];
    const int64_t height = input_rows(outputs.size());
    const Range rows{std::max<int64_t>(top, 0), std::min(top + height, input_.rows)};
    float* band = scratch[band_];
    clear_border(band, height, {rows.begin - top, rows.end - top});
    float* pixels =
        rows.size() > 0 ? band + (rows.begin - top) * row_floats_ + sliding_.pad_before[1] * pixel_floats_ : nullptr;

    GemmArgs product{};
    if (producer_ && pixels != nullptr) {
      const int64_t first = (image * input_.rows + rows.begin) * input_.columns;
      const int64_t count = rows.size() * input_.columns;
      product = producer_->arguments(frame, 0, {first, first + count}, scratch[producer_rows_]);
      product.c = locate_rows(pixels, Indexer({rows.size(), input_.columns}, {row_floats_, pixel_floats_}), {0, count},
                              scratch[band_pixels_]);
    }
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      if (pixels != nullptr && producer_) produce(frame, product, rows.size(), panel);
      if (pixels != nullptr && !producer_) gather(frame, image, rows, panel, pixels);
      convolve(frame, scratch, image, outputs, panel);
    }
  }

  void produce(const Frame& frame, GemmArgs product, int64_t rows, int64_t panel) const {
    const Range channels = weights_.layout.columns(panel);
    product.bias = producer_->bias(frame, channels.begin);
    multiply(producer_->kernel(frame), product, producer_->layout(), {panel, panel + 1}, panel + 1);
    const Extent extent{input_.columns, channels.size()};
    for (int64_t row = 0; row < rows; ++row) {
      const Target pixels{product.c.data + row * row_floats_, pixel_floats_};
      if (rescaler_) producer_->rescaler()->round_in_place(frame, channels.begin, extent, pixels);
      if (!rescaler_) producer_->epilogue()->apply_rest(frame, 0, 0, extent, pixels);
    }
  }

  void gather(const Frame& frame, int64_t image, Range rows, int64_t panel, float* pixels) const {
    const Range channels = weights_.layout.columns(panel);
    const Extent extent{input_.columns, channels.size()};
    for (int64_t row = rows.begin; row < rows.end; ++row, pixels += row_floats_) {
      const int64_t offset = image * source_.strides[0] + row * source_.strides[1] + channels.begin;
      if (rescaler_) {
        frame.kernels.dequantize(extent, {frame.at<uint8_t>(source_.start) + offset, source_.strides[2]},
                                 source_.flip(), source_.flipped_zero_point(), 1, {pixels, pixel_floats_});
      } else {
        frame.kernels.copy(extent, {frame.at(source_.start) + offset, source_.strides[2]}, {pixels, pixel_floats_});
      }
    }
  }

  void convolve(const Frame& frame, Scratch scratch, int64_t image, Range rows, int64_t panel) const {
    const Range channels = weights_.layout.columns(panel);
    const int64_t first_pixel = (image * output_.rows + rows.begin) * output_.columns;
    const Target pixels = rescaler_
                              ? Target{scratch[sums_], pixel_floats_}
                              : Target{frame.at(result_.start) + first_pixel * channels_ + channels.begin, channels_};
    for (int64_t phase = 0; phase < std::min(phases_, output_.columns); ++phase) {
      kernel_->run({.pixels = {rows.size(), divide_up(output_.columns - phase, phases_)},
                    .channels = channels.size(),
                    .input = {scratch[band_] + phase * pixel_floats_, sliding_.stride[0] * row_floats_},
                    .tap_stride = tap_stride_,
                    .runs = std::ssize(run_offsets_),
                    .run_offsets = run_offsets_.data(),
                    .panel = frame.at(weights_.start) + weights_.layout.offset(panel),
                    .bias = frame.element(bias_, channels.begin),
                    .output = {pixels.data + phase * pixels.stride, output_.columns * pixels.stride},
                    .output_pixel_stride = phases_ * pixels.stride,
                    .clamp = epilogue_.clamp()});
    }
    const Extent extent{rows.size() * output_.columns, channels.size()};
    if (rescaler_) rescaler_->store(frame, first_pixel, channels.begin, extent, pixels, result_.start);
    epilogue_.apply_rest(frame, first_pixel, channels.begin, extent, pixels);
  }

  Sliding sliding_;
  Extent input_;
  Extent output_;
  int64_t images_;
  int64_t channels_;
  std::optional<Product> producer_;
  /// Channels last. Absent if there is a producer.
  Encoded source_;
  Panels weights_;
  /// Quantized, the rescaler does the work of these two.
  Ref bias_;
  Epilogue epilogue_;
  std::optional<Rescaler> rescaler_;
  int64_t window_height_;
  /// The strides of a band.
  int64_t pixel_floats_;
  int64_t row_floats_;
  View result_;
  uint64_t flops_ = 0;

  const DepthwiseKernel* kernel_ = nullptr;
  int64_t phases_ = 1;
  int64_t tap_stride_ = 0;
  std::vector<int64_t> run_offsets_;

  Split bands_;
  Split panels_;
  Slot<float> band_;
  Slot<float> sums_;
  Slot<int64_t> producer_rows_;
  Slot<int64_t> band_pixels_;
};

}  // namespace

bool has_integer_depthwise(const Encoded& weight) {
  constexpr int64_t max_taps = (1 << 24) / (255 * 128);
  return weight.is_channel_weights() && weight.shape.product(1, weight.rank()) <= max_taps;
}

View lower_depthwise(const Conv& op, const Job& job) {
  return add_work(job.planner, job.inputs[1].is_plain() ? "depthwise" : "int8 depthwise",
                  DepthwiseStep(op, job, job.inputs[0].shape, std::nullopt));
}

View lower_depthwise_after(const Conv& producer, const Job& producer_job, const Conv& op, const Job& job) {
  return add_work(job.planner, job.inputs[1].is_plain() ? "conv + depthwise" : "int8 conv + depthwise",
                  DepthwiseStep(op, job, producer_job.shape, conv_product(producer, producer_job)));
}

}  // namespace taper::cpu
