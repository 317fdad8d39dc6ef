// Sampling images at places that a tensor gives, and the other operators of object detection.

#include <algorithm>
#include <cmath>

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/drivers/interpolation.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

// PyTorch's numbers for the options of grid_sample.
enum Interpolation : int64_t { bilinear, nearest, bicubic };
enum Padding : int64_t { with_zeros, with_border, with_reflection };

/// The input positions on one axis that make a sample. None lies outside the input.
struct Taps {
  int count = 0;
  int64_t positions[4] = {};
  double weights[4] = {};

  void add(double position, double weight, int64_t size) {
    if (!(position >= 0 && position < static_cast<double>(size))) return;
    positions[count] = static_cast<int64_t>(position);
    weights[count++] = weight;
  }
};

/// The weighted sum over `taps`, which has an entry for each of the last `rank` axes of `image`.
double interpolate(const View& image, int64_t offset, const Taps* taps, int rank) {
  if (rank == 0) return load(image, offset);
  double sum = 0;
  for (int i = 0; i < taps->count; ++i) {
    const int64_t step = taps->positions[i] * image.strides[image.rank() - rank];
    sum += taps->weights[i] * interpolate(image, offset + step, taps + 1, rank - 1);
  }
  return sum;
}

struct GridOptions {
  int64_t interpolation, padding;
  bool align_corners;
  bool single;  ///< Coordinates are float32, on which the choice of the nearest pixel depends.

  double rounded(double value) const { return single ? static_cast<float>(value) : value; }

  double padded(double position, double size) const {
    if (padding == with_zeros) return position;
    const double low = align_corners ? 0 : -0.5;
    const double span = align_corners ? size - 1 : size;
    if (padding == with_reflection && span > 0) {
      const double within = std::fmod(std::abs(position - low), 2 * span);
      position = low + minimum(within, 2 * span - within);
    }
    return position > 0 ? minimum(position, size - 1) : 0;
  }

  Taps taps(double coordinate, int64_t length) const {
    const auto size = static_cast<double>(length);
    const double scaled = rounded(rounded(coordinate + 1) * (align_corners ? size - 1 : size) / 2);
    const double position = rounded(align_corners ? scaled : scaled - 0.5);
    const double centre = interpolation == bicubic ? position : padded(position, size);
    Taps taps;
    if (interpolation == nearest) taps.add(std::nearbyint(centre), 1, length);
    for (int i = -1; i <= 2; ++i) {
      const double at = std::floor(centre) + i;
      if (interpolation == bicubic) taps.add(padded(at, size), cubic_weight(at - centre), length);
      if (interpolation == bilinear && (i == 0 || i == 1)) taps.add(at, linear_weight(at - centre), length);
    }
    return taps;
  }
};

Status grid_sample(const View& input, const View& grid, int64_t interpolation, int64_t padding, bool align_corners,
                   Output out) {
  const int rank = input.rank() - 2;
  TAPER_EXPECT((rank == 2 || rank == 3) && grid.rank() == input.rank() && grid.shape[0] == input.shape[0] &&
                   grid.shape[rank + 1] == rank,
               "cannot sample ", input.shape, " on a grid of shape ", grid.shape);
  TAPER_EXPECT(
      interpolation >= bilinear && interpolation <= bicubic && padding >= with_zeros && padding <= with_reflection,
      "there is no interpolation mode ", interpolation, " with padding mode ", padding);
  TAPER_ASSIGN(const View result,
               out.resize(*spliced(input.shape, 2, input.rank(), grid.shape.span().subspan(1, rank))));
  const GridOptions options{interpolation, padding, align_corners, input.dtype != DType::f64};
  const int64_t places = result.strides[1];
  Reader<double> coordinates(grid);
  Writer<double> writer(result.move_last(axis_bit(1)));
  for (int64_t i = 0; result.numel() > 0 && i < input.shape[0] * places; ++i) {
    Taps taps[3];
    for (int axis = rank - 1; axis >= 0; --axis) taps[axis] = options.taps(coordinates.next(), input.shape[2 + axis]);
    for (int64_t channel = 0; channel < input.shape[1]; ++channel) {
      writer.put(interpolate(input, i / places * input.strides[0] + channel * input.strides[1], taps, rank));
    }
  }
  return {};
}

/// One axis of a region, cut into bins that are each sampled at evenly spaced points.
struct Bins {
  float start, size;
  int64_t samples;

  Bins(double from, double to, double scale, int64_t bins, int64_t ratio, bool aligned) {
    const auto place = [&](double at) {
      return static_cast<float>(at) * static_cast<float>(scale) - (aligned ? 0.5F : 0);
    };
    start = place(from);
    size = (aligned ? place(to) - start : maximum(place(to) - start, 1.0F)) / static_cast<float>(bins);
    samples = most(ratio > 0 ? ratio : Scalar(static_cast<double>(std::ceil(size))).integer(), 0);
  }

  Taps taps(int64_t bin, int64_t sample, int64_t length) const {
    const double position = start + static_cast<float>(bin) * size +
                            (static_cast<float>(sample) + 0.5F) * size / static_cast<float>(samples);
    Taps taps;
    if (position < -1 || position > static_cast<double>(length)) return taps;
    const double centre = minimum(maximum(position, 0.0), static_cast<double>(length - 1));
    for (const double at : {std::floor(centre), std::floor(centre) + 1})
      taps.add(at, linear_weight(at - centre), length);
    return taps;
  }
};

double bin_mean(const View& input, int64_t plane, const Bins& rows, int64_t row, const Bins& columns, int64_t column) {
  double sum = 0;
  for (int64_t y = 0; y < rows.samples; ++y) {
    for (int64_t x = 0; x < columns.samples; ++x) {
      const Taps taps[] = {rows.taps(row, y, input.shape[2]), columns.taps(column, x, input.shape[3])};
      sum += interpolate(input, plane, taps, 2);
    }
  }
  return sum / static_cast<double>(most(rows.samples * columns.samples, 1));
}

Status roi_align(const View& input, const View& regions, double scale, int64_t height, int64_t width, int64_t ratio,
                 bool aligned, Output out) {
  TAPER_EXPECT(input.rank() == 4 && regions.rank() == 2 && regions.shape[1] == 5,
               "expected images and rows of 5 numbers, found ", input.shape, " and ", regions.shape);
  TAPER_ASSIGN(const View result, out.resize({regions.shape[0], input.shape[1], height, width}));
  Writer<double> writer(result);
  for (int64_t region = 0; result.numel() > 0 && region < regions.shape[0]; ++region) {
    const auto image = load<int64_t>(regions, 5 * region);
    TAPER_EXPECT(image >= 0 && image < input.shape[0], "a region names image ", image, " of ", input.shape[0]);
    const auto corner = [&](int i) { return load(regions, 5 * region + 1 + i); };
    const Bins columns(corner(0), corner(2), scale, width, ratio, aligned);
    const Bins rows(corner(1), corner(3), scale, height, ratio, aligned);
    // A bin that lies inside the image has about as many samples as pixels.
    TAPER_EXPECT(times(most(rows.samples, 1), most(columns.samples, 1)) <= most(4 * input.strides[1], 1 << 16),
                 "region ", region, " is too large");
    for (int64_t i = 0; i < result.strides[0]; ++i) {
      const int64_t plane = image * input.strides[0] + i / (height * width) * input.strides[1];
      writer.put(bin_mean(input, plane, rows, i / width % height, columns, i % width));
    }
  }
  return {};
}

/// Intersection over union, in the precision of `T`.
template <class T>
double overlap(const View& boxes, int64_t a, int64_t b) {
  T intersection = 1;
  T area_a = 1;
  T area_b = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto edge = [&](int64_t box, int side) { return load<T>(boxes, 4 * box + 2 * side + axis); };
    intersection *= maximum<T>(0, minimum(edge(a, 1), edge(b, 1)) - maximum(edge(a, 0), edge(b, 0)));
    area_a *= edge(a, 1) - edge(a, 0);
    area_b *= edge(b, 1) - edge(b, 0);
  }
  return intersection / (area_a + area_b - intersection);
}

Status nms(const View& boxes, const View& scores, double threshold, Output out, Scratch scratch) {
  const int64_t count = scores.numel();
  TAPER_EXPECT(scores.rank() == 1 && boxes.shape == Shape({count, 4}), "boxes of shape ", boxes.shape,
               " do not go with scores of shape ", scores.shape);
  TAPER_ASSIGN(int64_t * order, scratch.take<int64_t>(count));
  for (int64_t i = 0; i < count; ++i) order[i] = i;
  std::partial_sort(order, order + count, order + count, [&](int64_t a, int64_t b) {
    return sorts_below(load(scores, b), load(scores, a)) || (!sorts_below(load(scores, a), load(scores, b)) && a < b);
  });
  const auto measure = boxes.dtype == DType::f64 ? overlap<double> : overlap<float>;
  int64_t kept = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto covers = [&](int64_t better) { return measure(boxes, better, order[i]) > threshold; };
    if (std::none_of(order, order + kept, covers)) order[kept++] = order[i];
  }
  return out.assign(View(DType::i64, {kept}, order));
}

size_t nms_scratch(EValue::List args) { return longest_axis(args, 1) * sizeof(int64_t); }

}  // namespace

#define TAPER_TABLE(KERNEL)                             \
  KERNEL(aten, grid_sampler_2d, out, run<grid_sample>)  \
  KERNEL(taper, grid_sampler_3d, out, run<grid_sample>) \
  KERNEL(taper, nms, out, run<nms>, nms_scratch)        \
  KERNEL(taper, roi_align, out, run<roi_align>)

TAPER_KERNEL_FAMILY(sample_kernels, TAPER_TABLE)

}  // namespace taper::kernels
