// Resizing images.

#include <cmath>

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/drivers/interpolation.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

enum class Filter { nearest, linear, smooth_linear, smooth_cubic };

/// The input positions [first, end) that make one output position. Those outside the input stand for its edge.
struct Taps {
  Filter filter;
  int64_t first, end;
  double centre;
  double stretch = 1;
  double total = 1;

  double weight(int64_t position) const {
    const double distance = (static_cast<double>(position) - centre) / stretch;
    switch (filter) {
      case Filter::nearest: return 1;
      case Filter::smooth_cubic: return cubic_weight(distance, -0.5) / total;
      default: return linear_weight(distance) / total;
    }
  }
};

/// One axis of a resize.
class Resampler {
 public:
  Resampler(Filter filter, DType dtype, int64_t input, int64_t output, bool align_corners, std::optional<double> factor)
      : filter_(filter), input_(input), output_(output), align_corners_(align_corners), single_(dtype != DType::f64) {
    const auto ratio = [](int64_t a, int64_t b) { return b > 0 ? static_cast<double>(a) / static_cast<double>(b) : 0; };
    scale_ = rounded(align_corners ? ratio(input - 1, output - 1) : factor > 0 ? 1 / *factor : ratio(input, output));
  }

  Taps taps(int64_t place) const {
    const auto at = static_cast<double>(place);
    if (filter_ == Filter::nearest) return only(whole(rounded(at * scale_)));
    if (filter_ == Filter::linear && input_ == output_) return only(place);
    const double middle = rounded(scale_ * (at + 0.5));
    if (filter_ == Filter::smooth_linear || filter_ == Filter::smooth_cubic) return smoothed(middle);
    const double centre = rounded(align_corners_ ? scale_ * at : middle - 0.5);
    return {filter_, whole(centre), whole(centre) + 2, minimum(maximum(centre, 0.0), static_cast<double>(input_))};
  }

 private:
  /// PyTorch works out coordinates in float32 unless the data is float64, and which pixel is nearest depends on that.
  double rounded(double value) const { return single_ ? static_cast<float>(value) : value; }
  /// Rounds down, into [0, input].
  int64_t whole(double value) const {
    return value > 0 ? static_cast<int64_t>(minimum(value, static_cast<double>(input_))) : 0;
  }
  static Taps only(int64_t position) { return {Filter::nearest, position, position + 1, 0}; }

  /// Antialiasing stretches the filter over all the pixels that one output pixel replaces.
  Taps smoothed(double middle) const {
    const double stretch = maximum(scale_, 1.0);
    const double support = stretch * (filter_ == Filter::smooth_cubic ? 2 : 1);
    Taps taps{filter_, whole(middle - support + 0.5), whole(middle + support + 0.5), middle - 0.5, stretch};
    double total = 0;
    for (int64_t position = taps.first; position < taps.end; ++position) total += taps.weight(position);
    if (total != 0) taps.total = total;
    return taps;
  }

  Filter filter_;
  int64_t input_, output_;
  bool align_corners_, single_;
  double scale_;
};

template <Filter filter>
Status resize(const View& input, const Shape& sizes, bool align_corners, std::optional<double> factor_y,
              std::optional<double> factor_x, Output out) {
  TAPER_EXPECT(input.rank() == 4 && sizes.rank() == 2 && input.shape[2] > 0 && input.shape[3] > 0, "cannot resize ",
               input.shape, " to ", sizes);
  TAPER_ASSIGN(const View result, out.resize(*spliced(input.shape, 2, 4, sizes)));
  const int64_t height = input.shape[2];
  const int64_t width = input.shape[3];
  const Resampler rows(filter, input.dtype, height, sizes[0], align_corners, factor_y);
  const Resampler columns(filter, input.dtype, width, sizes[1], align_corners, factor_x);
  Writer<double> writer(result);
  for (int64_t line = 0; line * sizes[1] < result.numel(); ++line) {
    const Taps y = rows.taps(line % sizes[0]);
    for (int64_t column = 0; column < sizes[1]; ++column) {
      const Taps x = columns.taps(column);
      double sum = 0;
      for (int64_t j = y.first; j < y.end; ++j) {
        const int64_t start = (line / sizes[0] * height + clamped(j, 0, height - 1)) * width;
        double across = 0;
        for (int64_t i = x.first; i < x.end; ++i) across += x.weight(i) * load(input, start + clamped(i, 0, width - 1));
        sum += y.weight(j) * across;
      }
      writer.put(input.dtype == DType::u8 ? minimum(maximum(sum + 0.5, 0.0), 255.0) : sum);
    }
  }
  return {};
}

/// The overloads that take either the sizes or the factors.
template <Filter filter>
Status resize_either(const View& input, std::optional<Shape> sizes, bool align_corners,
                     std::optional<ListOf<double>> factors, Output out) {
  if (sizes && sizes->rank() > 0) return resize<filter>(input, *sizes, align_corners, std::nullopt, std::nullopt, out);
  TAPER_EXPECT(input.rank() == 4 && factors && factors->size() == 2, "expected an image, and two sizes or two factors");
  Shape scaled;
  for (int i = 0; i < 2; ++i)
    scaled.push_back(Scalar(static_cast<double>(input.shape[2 + i]) * (*factors)[i]).integer());
  return resize<filter>(input, scaled, align_corners, (*factors)[0], (*factors)[1], out);
}

Status resize_nearest(const View& input, std::optional<Shape> sizes, std::optional<ListOf<double>> factors,
                      Output out) {
  return resize_either<Filter::nearest>(input, sizes, false, factors, out);
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                                      \
  KERNEL(aten, _upsample_bicubic2d_aa, out, run<resize<Filter::smooth_cubic>>)   \
  KERNEL(aten, _upsample_bilinear2d_aa, out, run<resize<Filter::smooth_linear>>) \
  KERNEL(aten, upsample_bilinear2d, vec_out, run<resize_either<Filter::linear>>) \
  KERNEL(aten, upsample_nearest2d, vec_out, run<resize_nearest>)

TAPER_KERNEL_FAMILY(resample_kernels, TAPER_TABLE)

}  // namespace taper::kernels
