#include "taper/cpu/steps/integer.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/product.h"

namespace taper::cpu {
namespace {

/// [N, H, W, channels], each group's channels padded to a multiple of `unit` with bytes that meet weights of 0.
View padded_channels(Planner& planner, const View& image, int64_t groups, int64_t unit) {
  const View pixels = image.permuted(channels_last);
  const int64_t channels = pixels.shape[3] / groups;
  if (channels % unit == 0) return with_dense_rows(planner, pixels);
  Shape shape{pixels.shape[0], pixels.shape[1], pixels.shape[2], groups, channels};
  const View source = *pixels.reshaped(shape);
  shape[4] = round_up(channels, unit);
  const View padded = planner.allocate(shape, row_major(5), image.dtype);
  copy(planner, source, padded.sliced(4, 0, channels));
  return *padded.reshaped({shape[0], shape[1], shape[2], groups * shape[4]});
}

/// Calls `body(group, column, first)` with the first weight of each column, in parallel.
template <class Body>
void for_columns(const Frame& frame, const View& weights, const PanelLayout& layout, Body body) {
  frame.parallel(weights.shape[0] * layout.count(), [&](int64_t task, Scratch /*scratch*/) {
    const int64_t group = task / layout.count();
    const int64_t panel = task % layout.count();
    const Range columns = layout.columns(panel);
    for (int64_t column = columns.begin; column < columns.begin + layout.width(panel); ++column) {
      const bool real = column < columns.end;
      body(group, panel, column,
           real ? frame.at<int8_t>(weights.start) + group * weights.strides[0] + column * weights.strides[1] : nullptr);
    }
  });
}

template <class Element, int run_words>
void pack_column(const View& weights, const Indexer& taps, const int8_t* source, int64_t width, float* target) {
  constexpr int64_t depth = run_words * sizeof(float) / sizeof(Element);
  const int64_t channels = weights.shape[2];
  const int64_t stride = weights.strides[2];
  const int64_t run_stride = taps.count() * width * run_words;
  for (int64_t tap = 0; tap < taps.count(); ++tap) {
    const int64_t offset = taps[tap];
    float* next = target + tap * width * run_words;
    for (int64_t first = 0; first < channels; first += depth, next += run_stride) {
      Element word[depth] = {};
      for (int64_t i = 0; i < depth; ++i) {
        if (source != nullptr && first + i < channels) word[i] = source[offset + (first + i) * stride];
      }
      std::memcpy(next, word, sizeof word);
    }
  }
}

}  // namespace

bool has_integer_product(const Encoded& x, const Encoded& weight) {
  constexpr int64_t max_depth = INT32_MAX / (255 * 128);
  return (x.is_bytes() || x.dynamic() != nullptr) && weight.is_channel_weights() && x.shape.numel() > 0 &&
         weight.shape.product(1, weight.rank()) <= max_depth;
}

int32_t word_zero_point(const Planner& planner, const Encoded& x) {
  return x.flipped_zero_point() - planner.kernels().dot.word_flip;
}

View word_image(Planner& planner, const Encoded& image, int64_t groups, const Pair& before, const Pair& after) {
  const int64_t depth = planner.kernels().dot.word_depth;
  const View bytes = padded_channels(planner, image, groups, depth * planner.kernels().dot.run_words);
  const Shape shape{bytes.shape[0], bytes.shape[3] / depth, bytes.shape[1], bytes.shape[2]};
  const View padded = allocate_padded_image(planner, shape, before, after, channels_last);
  const uint32_t zero_word =
      static_cast<uint8_t>(word_zero_point(planner, image)) * (depth == 2 ? 0x00010001U : 0x01010101U);
  const View words = fill_border(planner, padded, {0, 0, before[0], before[1]}, shape, std::bit_cast<float>(zero_word))
                         .permuted(channels_last);

  const Indexer sources(bytes, 0, 2);
  const Indexer targets(words, 0, 2);
  const Extent extent{bytes.shape[2], bytes.shape[3]};
  const Split tasks = split_work(sources.count(), extent.rows * extent.columns / depth);
  planner.add_step("widen", 0, [=, flip = image.flip()](Frame& frame) {
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      for (int64_t row = tasks[task].begin; row < tasks[task].end; ++row) {
        frame.kernels.dot.widen(extent, {frame.at<uint8_t>(bytes.start) + sources[row], bytes.strides[2]}, flip,
                                {frame.at(words.start) + targets[row], words.strides[2]});
      }
    });
  });
  return padded;
}

Panels pack_words(Planner& planner, const View& weights) {
  const int64_t depth = planner.kernels().dot.word_depth;
  const int64_t run = planner.kernels().dot.run_words;
  const auto pack_one = depth == 2 ? pack_column<int16_t, 1>
                        : run == 1 ? pack_column<int8_t, 1>
                                   : pack_column<int8_t, 2>;
  const Indexer taps(weights, 3, weights.rank());
  const PanelLayout layout(planner.kernels(), weights.shape[1],
                           divide_up(weights.shape[2], depth * run) * run * taps.count());
  const auto pack = [=](const Frame& frame, float* target, const Planner::DoneWith& done_with) {
    for_columns(frame, weights, layout, [&](int64_t group, int64_t panel, int64_t column, const int8_t* source) {
      float* first =
          target + group * layout.floats() + layout.offset(panel) + (column - layout.columns(panel).begin) * run;
      pack_one(weights, taps, source, layout.width(panel), first);
    });
    if (done_with) done_with({frame.at<std::byte>(weights.start), weights.span_bytes()});
  };
  return {planner.pack({weights}, {PackForm::words}, weights.shape[0] * layout.floats(), pack), layout};
}

Ref pack_offsets(Planner& planner, const View& weights, int32_t zero_point) {
  const Indexer taps(weights, 3, weights.rank());
  const PanelLayout layout(planner.kernels(), weights.shape[1], 1);
  const auto pack = [=](const Frame& frame, float* target, const Planner::DoneWith& /*done_with*/) {
    for_columns(frame, weights, layout, [&](int64_t group, int64_t /*panel*/, int64_t column, const int8_t* source) {
      if (source == nullptr) return;
      int32_t sum = 0;
      for (int64_t tap = 0; tap < taps.count(); ++tap) {
        const int8_t* first = source + taps[tap];
        for (int64_t channel = 0; channel < weights.shape[2]; ++channel) sum += first[channel * weights.strides[2]];
      }
      target[group * weights.shape[1] + column] = std::bit_cast<float>(-zero_point * sum);
    });
  };
  return planner.pack({weights}, {PackForm::offsets, zero_point}, weights.shape.product(0, 2), pack);
}

Rescaler::Rescaler(const Job& job, const Order& order, RescaleArgs::Sums kind)
    : epilogue_(job.planner, job.tail, job.shape, order, Epilogue::Addend::unsupported),
      quantize_(job.quantize),
      row_length_(job.shape[order[order.rank() - 1]]),
      scales_(dense(job.planner, job.inputs[1].scales).start),
      bias_(dense(job.planner, job.optional_input(2)).start) {
  const Dequantize* input = job.inputs[0].dequantize();
  const Clamp clamp = epilogue_.clamp().active ? epilogue_.clamp() : Clamp{false, -INFINITY, INFINITY};
  fixed_ = {.kind = kind,
            .row_shift = 128 - job.planner.kernels().dot.word_flip,
            .scale = (input != nullptr ? input->scale : 1) * job.inputs[1].dequantize()->scale,
            .bias_scale = 1,
            .low = clamp.low,
            .high = clamp.high};
  if (!rounds_at_once()) return;
  // One multiplication and one addition then lead straight to the levels of the result.
  fixed_.scale /= quantize_->scale;
  fixed_.bias_scale /= quantize_->scale;
  fixed_.low = static_cast<float>(level_of(*quantize_, clamp.low) - quantize_->zero_point);
  fixed_.high = static_cast<float>(level_of(*quantize_, clamp.high) - quantize_->zero_point);
  fixed_.zero_point = static_cast<int32_t>(quantize_->zero_point);
}

void Rescaler::set_rows(Ref ranges, Ref offsets) {
  ranges_ = ranges;
  offsets_ = offsets;
}

RescaleArgs Rescaler::arguments(const Frame& frame, int64_t row, int64_t column, Extent extent, Target sums) const {
  RescaleArgs args = fixed_;
  args.extent = extent;
  args.sums = {sums.data, sums.stride};
  args.rows = frame.element<RowRange>(ranges_, row);
  args.offsets = frame.element(offsets_, column);
  args.scales = frame.element(scales_, column);
  args.bias = frame.element(bias_, column);
  return args;
}

void Rescaler::store(const Frame& frame, int64_t row, int64_t column, Extent extent, Target sums, Ref result) const {
  RescaleArgs args = arguments(frame, row, column, extent, sums);
  const int64_t corner = row * row_length_ + column;
  if (rounds_at_once()) {
    args.result = RescaleArgs::Result::bytes;
    args.output = {frame.at<uint8_t>(result) + corner, row_length_};
    return frame.kernels.rescale(args);
  }
  const Target floats = quantize_ ? sums : Target{frame.at(result) + corner, row_length_};
  args.output = {floats.data, floats.stride};
  frame.kernels.rescale(args);
  epilogue_.apply_rest(frame, row, column, extent, floats);
  if (quantize_)
    frame.kernels.quantize(extent, args.sums, rounding_of(*quantize_),
                           {frame.at<uint8_t>(result) + corner, row_length_});
}

void Rescaler::round_in_place(const Frame& frame, int64_t column, Extent extent, Target sums) const {
  RescaleArgs args = arguments(frame, 0, column, extent, sums);
  args.output = {sums.data, sums.stride};
  if (!rounds_at_once()) {
    frame.kernels.rescale(args);
    epilogue_.apply_rest(frame, 0, 0, extent, sums);
    const Rounding rounding = rounding_of(*quantize_);
    args = {.extent = extent,
            .kind = RescaleArgs::Sums::floats,
            .sums = args.sums,
            .scale = rounding.inverse_scale,
            .low = rounding.low,
            .high = rounding.high,
            .output = args.output};
  }
  args.result = RescaleArgs::Result::rounded_floats;
  frame.kernels.rescale(args);
}

View lower_integer_linear(const Job& job) {
  Planner& planner = job.planner;
  const Encoded& x = job.inputs[0];
  const int64_t columns = job.inputs[1].shape[0];
  const int64_t depth = job.inputs[1].shape[1];
  const View weights = job.inputs[1].broadcast_to({1, columns, depth});
  const bool dynamic = x.dynamic() != nullptr;
  Rescaler rescaler(job, row_major(job.shape.rank()),
                    dynamic ? RescaleArgs::Sums::dynamic : RescaleArgs::Sums::integers);
  const Ref offsets = pack_offsets(planner, weights, dynamic ? 1 : word_zero_point(planner, x));

  Encoded rows;
  if (dynamic) {
    const DynamicRows made = quantize_rows(planner, x);
    rescaler.set_rows(made.ranges, offsets);
    rows = made.bytes;
    rows.pending = Dequantize{};
  } else {
    rows = x.over(as_matrix(planner, x, depth));
  }
  const View image = rows.reshaped({1, rows.shape[0], 1, depth})->permuted(inverse(channels_last));
  const View words = word_image(planner, rows.over(image), 1, {}, {}).permuted(channels_last);
  const View result = planner.allocate(job.shape, row_major(job.shape.rank()), rescaler.dtype());
  Product product({words, 0, 3}, pack_words(planner, weights), {}, dynamic ? Ref() : offsets, std::move(rescaler));
  add_product(planner, dynamic ? "dynamic int8 linear" : "int8 linear", std::move(product),
              {result, 0, result.rank() - 1}, columns);
  return result;
}

}  // namespace taper::cpu
