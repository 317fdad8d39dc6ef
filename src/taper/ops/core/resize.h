#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

/// [N, C, H, W] to [N, C, size...]. Where `scales` are given, the size is the input's times the scale, rounded down,
/// and coordinates map by 1 / scale and not by the ratio of the sizes. They are given only where the two may differ.
struct Resize {
  Value input;
  Dims size;
  bool align_corners;  ///< Always false for the nearest modes.
  std::optional<Reals> scales;
  TAPER_ARGUMENTS(input, size, align_corners, scales)
};
extern const Op<Resize> upsample_bilinear2d, upsample_nearest2d;

/// Each takes the element under the centre, or under the start, of an output element. Unlike `upsample_nearest2d` they
/// have no exception for small images, and no kernel.
extern const Op<Resize> upsample_nearest_exact2d, upsample_nearest_plain2d;
/// With antialiasing.
extern const Op<Resize> upsample_bilinear2d_aa, upsample_bicubic2d_aa;

/// Those two, for any number of spatial axes, as a lookup along each.
Value pick_nearest(const Resize& resize, bool exact);

/// input [N, C, ...] with two or three spatial axes; grid [N, ..., one coordinate for each]. The modes have PyTorch's
/// numbers: bilinear, nearest, bicubic; and zeros, border, reflection.
struct GridSample {
  Value input, grid;
  int64_t interpolation, padding;
  bool align_corners;
  TAPER_ARGUMENTS(input, grid, interpolation, padding, align_corners)
};
extern const Op<GridSample> grid_sampler_2d, grid_sampler_3d;

}  // namespace taper::ops
