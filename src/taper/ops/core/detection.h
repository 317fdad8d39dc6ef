#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

/// input [N, C, H, W]; regions [K, 5], each an image's index and two corners; the result is [K, C, height, width].
struct RoiAlign {
  Value input, regions;
  double scale;
  int64_t height, width, sampling_ratio;
  bool aligned;
  TAPER_ARGUMENTS(input, regions, scale, height, width, sampling_ratio, aligned)
};
extern const Op<RoiAlign> roi_align;

/// The indices, best first, of the boxes that no better one overlaps by more than `threshold`. It defines `count`.
struct Nms {
  Value boxes, scores;
  double threshold;
  Dim count;
  TAPER_ARGUMENTS(boxes, scores, threshold, count)
};
extern const Op<Nms> nms;

}  // namespace taper::ops
