#include "taper/ops/core/factory.h"

#include "taper/ir/builder.h"
#include "taper/ops/library.h"
#include "taper/support/host_tensor.h"

namespace taper::ops {
namespace {

Type infer_full(const Full& args) {
  require(args.value.get<bool>() || args.value.get<Dim>() || args.value.get<double>(), "expected a number, got {}",
          kind_of(args.value));
  return {args.dtype, args.shape};
}

}  // namespace

constexpr Op<Full> full({
    .name = "aten.full",
    .infer = infer_full,
    .kernel = "aten::full.out",
    .kernel_arguments = [](const Full& args) { return pack_fields(args.shape, args.value); },
});

constexpr Op<Arange> arange({
    .name = "aten.arange",
    .infer =
        [](const Arange& args) {
          return Type{DType::i64, {args.count}};
        },
    .kernel = "aten::arange.start_out",
    .kernel_arguments = [](const Arange& args) { return pack_fields(0, args.count, 1); },
});

Value constant(const HostTensor& tensor) { return Builder::current().graph().add_constant(tensor); }

Value scalar(const Argument& number, DType dtype) {
  if (!is_static(number.dims())) return full({{}, number, dtype});
  HostTensor tensor = HostTensor::allocate(dtype, {});
  if (const auto* real = number.get<double>()) {
    store_element(tensor.mutable_data(), dtype, 0, *real);
  } else {
    store_element(tensor.mutable_data(), dtype, 0, number.as<int64_t>());
  }
  return constant(tensor);
}

void add_core_factory(Library& library) { library.add({&full, &arange}); }

}  // namespace taper::ops
