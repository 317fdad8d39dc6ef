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

void add_core_resize(Library& library) { library.add({&upsample_bilinear2d, &upsample_nearest2d}); }

}  // namespace taper::ops
