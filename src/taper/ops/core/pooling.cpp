#include "taper/ops/core/pooling.h"

#include "taper/ops/core/convolution.h"
#include "taper/ops/library.h"

namespace taper::ops {
namespace {

Type infer_max_pool(const MaxPool& args) {
  require_rank(args.input, 4);
  for (const Ints* list : {&args.kernel, &args.stride, &args.padding, &args.dilation}) {
    require(list->size() == 2, "expected 2 entries, got [{}]", join(*list));
  }
  Type type = args.input.type();
  for (size_t i = 0; i < 2; ++i) {
    Dim& size = type.shape[i + 2];
    size = window_count(size, args.kernel[i], args.stride[i], args.padding[i], args.dilation[i], args.ceil_mode);
  }
  return type;
}

Type infer_avg_pool(const AvgPool& args) {
  return infer_max_pool({args.input, args.kernel, args.stride, args.padding, {1, 1}, args.ceil_mode});
}

Type infer_adaptive_pool(const AdaptivePool& args) {
  require_rank(args.input, 4);
  require(args.size.size() == 2, "expected 2 sizes, got {}", args.size);
  return {args.input.dtype(), joined(sub_shape(args.input.shape(), 0, 2), args.size)};
}

/// Where the output divides the input, the windows are all alike.
Value decompose_adaptive_pool(const AdaptivePool& args) {
  Ints kernel;
  for (int64_t i = 0; i < 2; ++i) {
    const Dim& size = args.input.dim(i + 2);
    if (!size.is_static() || !args.size[i].is_static() || args.size[i] == 0 || mod(size, args.size[i]) != 0) return {};
    kernel.push_back(size.value() / args.size[i].value());
  }
  return avg_pool2d({args.input, kernel, kernel, {0, 0}, false, true, std::nullopt});
}

}  // namespace

constexpr Op<MaxPool> max_pool2d({
    .name = "aten.max_pool2d",
    .infer = infer_max_pool,
    .kernel = "taper::max_pool2d.out",
    .decompose = [](const MaxPool& args) { return max_pool2d_with_indices(args).front(); },
});

constexpr Op<MaxPool, Values> max_pool2d_with_indices({
    .name = "aten.max_pool2d_with_indices",
    .infer =
        [](const MaxPool& args) {
          return Types{infer_max_pool(args), {DType::i64, infer_max_pool(args).shape}};
        },
    .kernel = "aten::max_pool2d_with_indices.out",
});

constexpr Op<AvgPool> avg_pool2d({"aten.avg_pool2d", infer_avg_pool, "aten::avg_pool2d.out"});

constexpr Op<AdaptivePool> adaptive_avg_pool2d({
    .name = "aten.adaptive_avg_pool2d",
    .infer = infer_adaptive_pool,
    .kernel = "aten::_adaptive_avg_pool2d.out",
    .decompose = decompose_adaptive_pool,
});

void add_core_pooling(Library& library) {
  library.add({&max_pool2d, &max_pool2d_with_indices, &avg_pool2d, &adaptive_avg_pool2d});
}

}  // namespace taper::ops
