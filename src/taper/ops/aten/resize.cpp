#include <cmath>

#include "taper/ops/core/resize.h"
#include "taper/ops/library.h"

namespace taper::ops {
namespace {

Resize resize_of(Value input, const std::optional<Dims>& size, bool align_corners, const std::optional<Reals>& scales) {
  require(size.has_value() != scales.has_value(), "expected either an output size or scale factors");
  if (size) return {input, *size, align_corners, std::nullopt};

  Resize resize{input, {}, align_corners, std::nullopt};
  for (size_t i = 0; i < scales->size(); ++i) {
    const Dim& from = input.dim(static_cast<int64_t>(i) + 2);
    const double scale = (*scales)[i];
    resize.size.push_back(scaled(from, scale));
    const bool same_ratio =
        scale == std::floor(scale) || (from.is_static() && from.value() * scale == resize.size.back().value());
    // Aligned corners map coordinates by the sizes alone.
    if (!same_ratio && !align_corners) resize.scales = scales;
  }
  return resize;
}

}  // namespace

void add_aten_resize(Library& library) {
  library.define(
      "upsample_bilinear2d.vec(input, output_size, align_corners, scale_factors)",
      [](Value input, const std::optional<Dims>& size, bool align_corners, const std::optional<Reals>& scales) {
        return upsample_bilinear2d(resize_of(input, size, align_corners, scales));
      });
  library.define("upsample_nearest2d.vec(input, output_size, scale_factors)",
                 [](Value input, const std::optional<Dims>& size, const std::optional<Reals>& scales) {
                   return upsample_nearest2d(resize_of(input, size, false, scales));
                 });
}

}  // namespace taper::ops
