// Resizing. Images have core operators; the other forms are built one axis at a time.

#include <cmath>

#include "taper/ops/aten/common.h"
#include "taper/ops/core/resize.h"

namespace taper::ops {
namespace {

using Sizes = std::optional<Dims>;
using Scales = std::optional<Reals>;

/// For any number of spatial axes.
Resize resize_of(Value input, const Sizes& size, bool align_corners, const Scales& scales) {
  require(size.has_value() != scales.has_value(), "expected either an output size or scale factors");
  require((size ? std::ssize(*size) : std::ssize(*scales)) == input.rank() - 2,
          "expected a size for each spatial dimension of {}", input.shape());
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

/// Where the centre of each output element lies on one axis of the input, whose element i spans [i, i + 1).
Value centres(const Resize& resize, size_t i, double offset) {
  const DType dtype = compute_type(float_type(resize.input.dtype()));
  const Dim& from = resize.input.dim(static_cast<int64_t>(i) + 2);
  const Dim& to = resize.size[i];
  if (resize.align_corners) return counting(to, dtype) * (scalar(from - 1, dtype) / max(to - 1, 1));
  return (counting(to, dtype) + offset) *
         (resize.scales ? scalar(1 / (*resize.scales)[i], dtype) : scalar(from, dtype) / to);
}

/// The input position of each output element, counted from the first element's centre.
Value positions(const Resize& resize, size_t i) {
  return resize.align_corners ? centres(resize, i, 0) : centres(resize, i, 0.5) - 0.5;
}

Value elements_at(Value x, int64_t axis, Value whole) {
  return take_along(x, axis, clip(as_indices(whole), 0, x.dim(axis) - 1));
}

/// Resizes spatial axis `i` of `x`.
using AlongAxis = Value (*)(Value x, const Resize& resize, size_t i);

template <bool exact>
Value nearest(Value x, const Resize& resize, size_t i) {
  return elements_at(x, static_cast<int64_t>(i) + 2, centres(resize, i, exact ? 0.5 : 0));
}

Value linear_blend(Value x, const Resize& resize, size_t i) {
  const auto axis = static_cast<int64_t>(i) + 2;
  if (x.dim(axis) == resize.size[i]) return x;
  const Value place = promoted(maximum, positions(resize, i), 0);
  const Value share = along_axis(place - floor({place}), axis, x.rank());
  return elements_at(x, axis, place) * (1 - share) + elements_at(x, axis, floor({place}) + 1) * share;
}

Value cubic_blend(Value x, const Resize& resize, size_t i) {
  constexpr double a = -0.75;
  const auto axis = static_cast<int64_t>(i) + 2;
  const Value place = positions(resize, i);
  MaybeValue total;
  for (int tap = -1; tap <= 2; ++tap) {
    const Value d = abs({place - floor({place}) - tap});
    const Value weight = tap == 0 || tap == 1 ? (d * (a + 2) - (a + 3)) * d * d + 1 : ((d - 5) * d + 8) * d * a - 4 * a;
    const Value term = elements_at(x, axis, floor({place}) + tap) * along_axis(weight, axis, x.rank());
    total = total ? *total + term : term;
  }
  return *total;
}

Value separably(AlongAxis along, Value x, const Resize& resize) {
  for (size_t i = resize.size.size(); i-- > 0;) x = along(x, resize, i);
  return cast({x, resize.input.dtype()});
}

template <AlongAxis along>
Value blended(Value input, const Sizes& size, bool align_corners, const Scales& scales) {
  require_float(input);
  return separably(along, to_compute(input), resize_of(input, size, align_corners, scales));
}

template <bool exact>
Value picked(Value input, const Sizes& size, const Scales& scales) {
  const Resize resize = resize_of(input, size, false, scales);
  if (input.rank() != 4) return pick_nearest(resize, exact);
  return exact ? upsample_nearest_exact2d(resize) : upsample_nearest_plain2d(resize);
}

template <const Op<Resize>& op>
Value image(Value input, const Sizes& size, bool align_corners, const Scales& scales) {
  require_float(input);
  return op(resize_of(input, size, align_corners, scales));
}

/// For an output this small PyTorch takes a path that ignores the scale of an axis whose size stays or doubles.
Value nearest_image(Value input, const Sizes& size, const Scales& scales) {
  Resize resize = resize_of(input, size, false, scales);
  if (resize.scales && !always_at_least(128, resize.size[0] + resize.size[1]))
    return picked<false>(input, size, scales);
  for (int64_t i = 0; resize.scales && i < 2; ++i) {
    for (const int ratio : {1, 2}) {
      if (resize.size[i] == input.dim(i + 2) * ratio) (*resize.scales)[i] = ratio;
    }
  }
  return upsample_nearest2d(resize);
}

Value unaligned_nearest(Value input, const Sizes& size, bool /*align_corners*/, const Scales& scales) {
  return nearest_image(input, size, scales);
}

/// The overloads that take the size, and with it the scales that it came from, if any.
template <Value (*resize)(Value, const Sizes&, bool, const Scales&)>
Value sized(Value self, const Dims& size, bool align_corners, std::optional<double> down,
            std::optional<double> across) {
  require(down.has_value() == across.has_value(), "expected both scales or neither");
  return down ? resize(self, {}, align_corners, Reals{*down, *across}) : resize(self, size, align_corners, {});
}

#define TAPER_SIZED_PARAMETERS "(self, output_size, align_corners, scales_h=None, scales_w=None)"

}  // namespace

Value pick_nearest(const Resize& resize, bool exact) {
  return separably(exact ? nearest<true> : nearest<false>, resize.input, resize);
}

void add_aten_resize(Library& library) {
  library.define("upsample_nearest2d.vec(input, output_size, scale_factors)", nearest_image);
  library.define("upsample_nearest1d.vec|upsample_nearest3d.vec(input, output_size, scale_factors)", picked<false>);
  library.define(
      "_upsample_nearest_exact1d.vec|_upsample_nearest_exact2d.vec|_upsample_nearest_exact3d.vec(input, output_size, "
      "scale_factors)",
      picked<true>);
  library.define("upsample_bilinear2d.vec(input, output_size, align_corners, scale_factors)",
                 image<upsample_bilinear2d>);
  library.define("_upsample_bilinear2d_aa.vec(input, output_size, align_corners, scale_factors)",
                 image<upsample_bilinear2d_aa>);
  library.define("_upsample_bicubic2d_aa.vec(input, output_size, align_corners, scale_factors)",
                 image<upsample_bicubic2d_aa>);
  library.define("upsample_linear1d.vec|upsample_trilinear3d.vec(input, output_size, align_corners, scale_factors)",
                 blended<linear_blend>);
  library.define("upsample_bicubic2d.vec(input, output_size, align_corners, scale_factors)", blended<cubic_blend>);
  library.define("upsample_nearest2d(self, output_size, scales_h=None, scales_w=None)",
                 [](Value self, const Dims& size, std::optional<double> down, std::optional<double> across) {
                   return sized<unaligned_nearest>(self, size, false, down, across);
                 });
  library.define("upsample_bilinear2d" TAPER_SIZED_PARAMETERS, sized<image<upsample_bilinear2d>>);
  library.define("upsample_bicubic2d" TAPER_SIZED_PARAMETERS, sized<blended<cubic_blend>>);
  library.define("_upsample_bilinear2d_aa" TAPER_SIZED_PARAMETERS, sized<image<upsample_bilinear2d_aa>>);
  library.define("_upsample_bicubic2d_aa" TAPER_SIZED_PARAMETERS, sized<image<upsample_bicubic2d_aa>>);
}

}  // namespace taper::ops
