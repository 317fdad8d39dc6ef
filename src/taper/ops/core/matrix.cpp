#include "taper/ops/core/matrix.h"

#include "taper/ops/core/movement.h"
#include "taper/ops/library.h"

namespace taper::ops {
namespace {

Type infer_linear(const Linear& args) {
  const auto& [input, weight, bias] = args;
  require_rank(weight, 2);
  require_same_dtype(input, weight);
  require_same_size(input.dim(-1), weight.dim(1), "the features of the input and of the weight");
  if (bias) require_type(*bias, {input.dtype(), {weight.dim(0)}}, "the bias");
  return {input.dtype(), with_size(input.shape(), input.rank() - 1, weight.dim(0))};
}

Value decompose_linear(const Linear& args) {
  if (args.input.rank() != 1) return {};
  return squeeze(linear({unsqueeze(args.input, 0), args.weight, args.bias}), {0});
}

Dims batch_of(const MatMul& args) {
  return broadcast_shapes(sub_shape(args.a.shape(), 0, args.a.rank() - 2),
                          sub_shape(args.b.shape(), 0, args.b.rank() - 2));
}

Type infer_matmul(const MatMul& args) {
  require_same_dtype(args.a, args.b);
  require_same_size(args.a.dim(-1), args.b.dim(-2), "the inner sizes");
  return {args.a.dtype(), joined(batch_of(args), {args.a.dim(-2), args.b.dim(-1)})};
}

Type infer_bmm(const MatMul& args) {
  require_rank(args.a, 3);
  require_rank(args.b, 3);
  require_same_size(args.a.dim(0), args.b.dim(0), "the batch sizes");
  return infer_matmul(args);
}

Value decompose_matmul(const MatMul& args) {
  const Dims batch = batch_of(args);
  const auto stacked = [&](Value x) {
    const Dims matrix{x.dim(-2), x.dim(-1)};
    return view({expand({x, joined(batch, matrix)}), joined({product(batch)}, matrix)});
  };
  return view({bmm({stacked(args.a), stacked(args.b)}), infer_matmul(args).shape});
}

}  // namespace

constexpr Op<Linear> linear({"aten.linear", infer_linear, "aten::linear.out", nullptr, decompose_linear});
constexpr Op<MatMul> matmul({.name = "aten.matmul", .infer = infer_matmul, .decompose = decompose_matmul});
constexpr Op<MatMul> bmm({"aten.bmm", infer_bmm, "aten::bmm.out"});

void add_core_matrix(Library& library) { library.add({&linear, &matmul, &bmm}); }

}  // namespace taper::ops
