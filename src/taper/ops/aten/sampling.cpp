// Sampling images on a grid or in regions.

#include "taper/ir/builder.h"
#include "taper/ops/aten/common.h"
#include "taper/ops/core/detection.h"
#include "taper/ops/core/resize.h"

namespace taper::ops {
namespace {

Value sample_grid(Value input, Value grid, int64_t interpolation, int64_t padding, bool align_corners) {
  return (input.rank() == 5 ? grid_sampler_3d : grid_sampler_2d)({input, grid, interpolation, padding, align_corners});
}

/// The centres of `count` pixels in [-1, 1].
Value pixel_centres(const Dim& count, bool align_corners, DType dtype) {
  return cast(
      {(counting(count, compute_type(dtype)) * 2 - (count - 1)) / (align_corners ? max(count - 1, 1) : count), dtype});
}

Value affine_grid(Value theta, const Dims& size, bool align_corners) {
  const Dims places = sub_shape(size, 2, std::ssize(size));
  const int64_t rank = std::ssize(places);
  Values coordinates;
  for (int64_t axis = rank - 1; axis >= 0; --axis) {
    coordinates.push_back(
        flat(expand({along_axis(pixel_centres(places[axis], align_corners, theta.dtype()), axis, rank), places})));
  }
  coordinates.push_back(full({{product(places)}, 1, theta.dtype()}));
  return view(
      {multiply(stack(coordinates, 1), transpose(theta, 1, 2)), joined(joined({theta.dim(0)}, places), {rank})});
}

Value suppress(Value boxes, Value scores, double threshold) {
  return nms({boxes, scores, threshold, Builder::current().graph().add_symbol({0, scores.dim(0).range().max})});
}

}  // namespace

void add_aten_sampling(Library& library) {
  library.define(
      "grid_sampler|grid_sampler_2d|grid_sampler_3d(input, grid, interpolation_mode, padding_mode, align_corners)",
      sample_grid);
  library.define("affine_grid_generator(theta, size, align_corners)", affine_grid);
  library.define("torchvision::nms(dets, scores, iou_threshold)", suppress);
  library.define(
      "torchvision::roi_align(input, rois, spatial_scale, pooled_height, pooled_width, sampling_ratio, aligned)",
      [](Value input, Value regions, double scale, int64_t height, int64_t width, int64_t ratio, bool aligned) {
        return roi_align({input, regions, scale, height, width, ratio, aligned});
      });
}

}  // namespace taper::ops
