// Depthwise convolution, one band of rows and one panel of channels at a time. That much of the input is put in scratch
// memory with a border of zeros: copied there, or computed there by the convolution before, whose result then never
// leaves the cache.
#include <algorithm>

#include "taper/cpu/machine.h"
#include "taper/cpu/steps/conv.h"
#include "taper/cpu/steps/copy.h"

namespace taper::cpu {
namespace {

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
        weights_(pack_panels(job.planner, *job.inputs[1].reshaped(with_batch(job.inputs[1].shape)))),
        bias_(dense(job.planner, job.optional_input(2)).start),
        epilogue_(job.planner, job.tail, job.shape, channels_last, Epilogue::Addend::unsupported),
        window_height_(span_of(job.inputs[1].shape[2], sliding_.dilation[0])),
        pixel_floats_(weights_.layout.widest()),
        row_floats_((sliding_.pad_before[1] + input_.columns + sliding_.pad_after[1]) * pixel_floats_),
        result_(job.planner.allocate(job.shape, channels_last)) {
    if (!producer_) source_ = with_dense_rows(job.planner, job.inputs[0].permuted(channels_last));
    choose_kernel(job.planner.kernels(), job.inputs[1].shape);
    choose_tasks(job.planner);
  }

  const View& result() const { return result_; }
  uint64_t flops() const {
    return uint64_t{2} * result_.shape.numel() * weights_.layout.depth() + (producer_ ? producer_->flops() : 0);
  }

  void operator()(const Frame& frame) const {
    frame.parallel(images_ * bands_.parts * panels_.parts, [&](int64_t task, Scratch scratch) {
      const int64_t band = task / panels_.parts;
      run(frame, scratch, band / bands_.parts, bands_[band % bands_.parts], panels_[task % panels_.parts]);
    });
  }

 private:
  static Shape with_batch(const Shape& weight) { return {1, weight[0], weight[2], weight[3]}; }

  int64_t input_rows(int64_t output_rows) const { return (output_rows - 1) * sliding_.stride[0] + window_height_; }

  void choose_kernel(const Kernels& kernels, const Shape& weight) {
    // Outputs that are a dilation apart share their inputs just as neighbours do without one.
    const int64_t stride = sliding_.stride[1];
    const int64_t dilation = sliding_.dilation[1];
    const DepthwiseKernel* general = std::end(kernels.depthwise) - 1;
    kernel_ = std::find_if(kernels.depthwise, general, [&](const DepthwiseKernel& kernel) {
      return kernel.run_length == weight[3] && kernel.step == stride && (stride == 1 || dilation == 1);
    });
    phases_ = kernel_ == general ? 1 : dilation;
    tap_stride_ = (kernel_ == general ? stride : dilation) * pixel_floats_;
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
    bands_ =
        Split::at_most(output_.rows, std::max({(rows_in_cache - overlap) / stride, 6 * overlap / stride, int64_t{1}}));
    panels_ = {weights_.layout.count(), 1};
    const int threads = planner.threads();
    if (images_ * bands_.parts >= threads) {
      if (images_ % threads != 0 && bands_.parts > 1)
        bands_.parts = std::min(bands_.count, round_up(bands_.parts, threads));
    } else {
      panels_.parts = std::min<int64_t>(panels_.count, threads);
      bands_.parts = std::min(bands_.count, std::max(bands_.parts, threads / panels_.parts));
    }

    const int64_t rows = input_rows(bands_.largest());
    band_ = planner.scratch<float>(rows * row_floats_);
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
      convolve(frame, band, image, outputs, panel);
    }
  }

  void produce(const Frame& frame, GemmArgs product, int64_t rows, int64_t panel) const {
    const Range channels = weights_.layout.columns(panel);
    product.bias = producer_->bias(frame, channels.begin);
    multiply(frame.kernels, product, producer_->layout(), {panel, panel + 1}, panel + 1);
    for (int64_t row = 0; row < rows && producer_->epilogue().has_rest(); ++row) {
      producer_->epilogue().apply_rest(frame, 0, 0, {input_.columns, channels.size()},
                                       {product.c.data + row * row_floats_, pixel_floats_});
    }
  }

  void gather(const Frame& frame, int64_t image, Range rows, int64_t panel, float* pixels) const {
    const Range channels = weights_.layout.columns(panel);
    const float* source = frame.at(source_.start) + image * source_.strides[0] + channels.begin;
    for (int64_t row = rows.begin; row < rows.end; ++row, pixels += row_floats_) {
      frame.kernels.copy({input_.columns, channels.size()}, {source + row * source_.strides[1], source_.strides[2]},
                         {pixels, pixel_floats_});
    }
  }

  void convolve(const Frame& frame, const float* band, int64_t image, Range rows, int64_t panel) const {
    const Range channels = weights_.layout.columns(panel);
    const int64_t first_pixel = (image * output_.rows + rows.begin) * output_.columns;
    float* output = frame.at(result_.start) + first_pixel * channels_ + channels.begin;
    for (int64_t phase = 0; phase < std::min(phases_, output_.columns); ++phase) {
      kernel_->run({.pixels = {rows.size(), divide_up(output_.columns - phase, phases_)},
                    .channels = channels.size(),
                    .input = {band + phase * pixel_floats_, sliding_.stride[0] * row_floats_},
                    .tap_stride = tap_stride_,
                    .runs = std::ssize(run_offsets_),
                    .run_offsets = run_offsets_.data(),
                    .panel = frame.at(weights_.start) + weights_.layout.offset(panel),
                    .bias = bias_ ? frame.at(bias_) + channels.begin : nullptr,
                    .output = {output + phase * channels_, output_.columns * channels_},
                    .output_pixel_stride = phases_ * channels_,
                    .clamp = epilogue_.clamp()});
    }
    epilogue_.apply_rest(frame, first_pixel, channels.begin, {rows.size() * output_.columns, channels.size()},
                         {output, channels_});
  }

  Sliding sliding_;
  Extent input_;
  Extent output_;
  int64_t images_;
  int64_t channels_;
  std::optional<Product> producer_;
  /// Channels last. Absent if there is a producer.
  View source_;
  Panels weights_;
  Ref bias_;
  Epilogue epilogue_;
  int64_t window_height_;
  /// The strides of a band.
  int64_t pixel_floats_;
  int64_t row_floats_;
  View result_;

  const DepthwiseKernel* kernel_ = nullptr;
  int64_t phases_ = 1;
  int64_t tap_stride_ = 0;
  std::vector<int64_t> run_offsets_;

  Split bands_;
  Split panels_;
  Slot<float> band_;
  Slot<int64_t> producer_rows_;
  Slot<int64_t> band_pixels_;
};

}  // namespace

View lower_depthwise(const Conv& op, const Job& job) {
  return add_work(job.planner, "depthwise", DepthwiseStep(op, job, job.inputs[0].shape, std::nullopt));
}

View lower_depthwise_after(const Conv& producer, const Job& producer_job, const Conv& op, const Job& job) {
  return add_work(job.planner, "conv + depthwise",
                  DepthwiseStep(op, job, producer_job.shape, conv_product(producer, producer_job)));
}

}  // namespace taper::cpu
