#include "taper/ops/core/resize.h"

#include "taper/ops/library.h"

namespace taper::ops {
namespace {

Type infer_resize(const Resize& args) {
  require_rank(args.input, 4);
  require(args.size.size() == 2 && (!args.scales || args.scales->size() == 2), "expected 2 sizes and 2 scales");
  for (int64_t i = 0; args.scales && i < 2; ++i) {
    require_same_size(args.size[i], scaled(args.input.dim(i + 2), (*args.scales)[i]), "the size and the scaled input");
  }
  return {args.input.dtype(), joined(sub_shape(args.input.shape(), 0, 2), args.size)};
}

Type infer_nearest(const Resize& args) {
  require(!args.align_corners, "a nearest resize cannot align corners");
  return infer_resize(args);
}

/// The kernels take a size or scales, never both.
Argument kernel_size(const Resize& args) { return args.scales ? Argument() : Argument(args.size); }

Arguments antialias_kernel_arguments(const Resize& args) {
  const auto scale = [&](size_t axis) { return args.scales ? Argument((*args.scales)[axis]) : Argument(); };
  return pack_fields(args.input, args.size, args.align_corners, scale(0), scale(1));
}

template <int64_t axes>
Type infer_grid_sample(const GridSample& args) {
  require_rank(args.input, axes + 2);
  require_float(args.input);
  const Dims places = sub_shape(args.grid.shape(), 1, axes + 1);
  require_type(args.grid, {args.input.dtype(), joined(joined({args.input.dim(0)}, places), {axes})}, "the grid");
  return {args.input.dtype(), joined(sub_shape(args.input.shape(), 0, 2), places)};
}

}  // namespace

constexpr Op<Resize> upsample_bilinear2d({
    .name = "aten.upsample_bilinear2d",
    .infer = infer_resize,
    .kernel = "aten::upsample_bilinear2d.vec_out",
    .kernel_arguments =
        [](const Resize& args) { return pack_fields(args.input, kernel_size(args), args.align_corners, args.scales); },
});

constexpr Op<Resize> upsample_nearest2d({
    .name = "aten.upsample_nearest2d",
    .infer = infer_nearest,
    .kernel = "aten::upsample_nearest2d.vec_out",
    .kernel_arguments = [](const Resize& args) { return pack_fields(args.input, kernel_size(args), args.scales); },
});

constexpr Op<Resize> upsample_nearest_exact2d({.name = "aten._upsample_nearest_exact2d",
                                               .infer = infer_nearest,
                                               .decompose = [](const Resize& args) {
                                                 return pick_nearest(args, true);
                                               }});
constexpr Op<Resize> upsample_nearest_plain2d({.name = "taper.upsample_nearest_plain2d",
                                               .infer = infer_nearest,
                                               .decompose = [](const Resize& args) {
                                                 return pick_nearest(args, false);
                                               }});

constexpr Op<Resize> upsample_bilinear2d_aa({"aten.upsample_bilinear2d_aa", infer_resize,
                                             "aten::_upsample_bilinear2d_aa.out", antialias_kernel_arguments});
constexpr Op<Resize> upsample_bicubic2d_aa({"aten.upsample_bicubic2d_aa", infer_resize,
                                            "aten::_upsample_bicubic2d_aa.out", antialias_kernel_arguments});
constexpr Op<GridSample> grid_sampler_2d({"aten.grid_sampler_2d", infer_grid_sample<2>, "aten::grid_sampler_2d.out"});
constexpr Op<GridSample> grid_sampler_3d({"aten.grid_sampler_3d", infer_grid_sample<3>, "taper::grid_sampler_3d.out"});

void add_core_resize(Library& library) {
  library.add({&upsample_bilinear2d, &upsample_nearest2d, &upsample_bilinear2d_aa, &upsample_bicubic2d_aa});
  library.add({&upsample_nearest_exact2d, &upsample_nearest_plain2d, &grid_sampler_2d, &grid_sampler_3d});
}

}  // namespace taper::ops
