#include "taper/ops/core/resize.h"

#include "taper/backends/arm/lowering/resize_axis.h"
#include "taper/backends/arm/lowering/rules.h"

namespace taper::backends::tosa {
namespace {

using Mode = ResizedAxis::Mode;

template <Mode mode>
Placed resize(To& to, const ops::Resize& args) {
  const auto& [input, size, align_corners, scales] = args;
  const Quantized given = to.numbers(input);
  Quantized image{to.arranged(given, channels_last(4)), given.grid};
  Sampling axes[2];
  for (int64_t i = 0; i < 2; ++i) {
    const std::optional<double> scale = scales && !align_corners ? std::optional((*scales)[i]) : std::nullopt;
    axes[i] = sampling_of({align_corners ? Mode::aligned_bilinear : mode, input.dim(i + 2), size[i], scale},
                          to.profile().shape_operators);
  }
  const auto& [y, x] = axes;
  const bool sums = mode == Mode::bilinear && to.is_quantized();
  const Element type = !sums ? given.grid.type : given.grid.type == Element::i8 ? Element::i32 : Element::i48;
  image.id = to.add(Op::resize,
                    {image.id, to.sizes({y.numerator, y.denominator, x.numerator, x.denominator}),
                     to.sizes({y.offset, x.offset}), to.sizes({y.border, x.border})},
                    type, permuted(to.result_shape(), image.order),
                    {.mode = mode == Mode::bilinear ? ResizeMode::bilinear : ResizeMode::nearest});
  if (!sums) return to.as_result(image);

  // In integers the weights are not divided by their sum, which therefore multiplies the zero point too.
  const ir::Dim product = y.numerator * x.numerator;
  require(product.is_static(), "a bilinear resize in integers is divided by its scale, which must be a constant");
  const auto weights = static_cast<double>(product.value());
  if (given.grid == to.result_grid()) return to.rescaled({image, {type, 1 / weights}}, {given.grid.type});
  const double zero = static_cast<double>(given.grid.zero_point) * weights;
  const Placed centred = zero == 0 ? Placed(image) : to.combine(Op::sub, {image, to.scalar(type, zero)});
  return to.as_result({centred, {type, given.grid.scale / weights}});
}

}  // namespace

Rules resize_rules() {
  return {rule(ops::upsample_nearest2d, resize<Mode::nearest>),
          rule(ops::upsample_nearest_plain2d, resize<Mode::plain_nearest>),
          rule(ops::upsample_nearest_exact2d, resize<Mode::nearest_exact>),
          rule(ops::upsample_bilinear2d, resize<Mode::bilinear>)};
}

}  // namespace taper::backends::tosa
