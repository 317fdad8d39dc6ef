#include "taper/ops/core/detection.h"

#include "taper/ops/library.h"

namespace taper::ops {
namespace {

Type infer_roi_align(const RoiAlign& args) {
  require_rank(args.input, 4);
  require_float(args.input);
  require_type(args.regions, {args.input.dtype(), {args.regions.dim(0), 5}}, "the regions");
  return {args.input.dtype(), {args.regions.dim(0), args.input.dim(1), args.height, args.width}};
}

Type infer_nms(const Nms& args) {
  require_rank(args.scores, 1);
  require_type(args.boxes, {args.scores.dtype(), {args.scores.dim(0), 4}}, "the boxes");
  require(args.count.as_symbol(), "expected a new symbol, got {}", args.count);
  return {DType::i64, {args.count}};
}

}  // namespace

constexpr Op<RoiAlign> roi_align({"torchvision.roi_align", infer_roi_align, "taper::roi_align.out"});

constexpr Op<Nms> nms({
    .name = "torchvision.nms",
    .infer = infer_nms,
    .kernel = "taper::nms.out",
    .kernel_arguments = [](const Nms& args) { return pack_fields(args.boxes, args.scores, args.threshold); },
    .traits = {.defines_size = true},
});

void add_core_detection(Library& library) { library.add({&roi_align, &nms}); }

}  // namespace taper::ops
