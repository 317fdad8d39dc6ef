#include "taper/ops/core/elementwise.h"

#include "taper/ops/library.h"

namespace taper::ops {
namespace {

Type same_type(const Unary& args) { return args.input.type(); }

Type infer_binary(const Binary& args) {
  require_same_dtype(args.a, args.b);
  return {args.a.dtype(), broadcast_shapes(args.a.shape(), args.b.shape())};
}

Type infer_float_binary(const Binary& args) {
  require_float(args.a);
  return infer_binary(args);
}

Type infer_comparison(const Binary& args) { return {DType::boolean, infer_binary(args).shape}; }

Type infer_where(const Where& args) {
  require(args.condition.dtype() == DType::boolean, "expected a bool condition, got {}", args.condition.type());
  const Type branches = infer_binary({args.if_true, args.if_false});
  return {branches.dtype, broadcast_shapes(branches.shape, args.condition.shape())};
}

Arguments with_unit_alpha(const Binary& args) { return pack_fields(args.a, args.b, 1); }

}  // namespace

constexpr Op<Unary> neg({"aten.neg", same_type, "aten::neg.out"});
constexpr Op<Unary> abs({"aten.abs", same_type, "aten::abs.out"});
constexpr Op<Unary> sign({"aten.sign", same_type, "aten::sign.out"});
constexpr Op<Unary> floor({"aten.floor", same_type, "aten::floor.out"});
constexpr Op<Unary> ceil({"aten.ceil", same_type, "aten::ceil.out"});
constexpr Op<Unary> round({"aten.round", same_type, "aten::round.out"});
constexpr Op<Unary> trunc({"aten.trunc", same_type, "aten::trunc.out"});
constexpr Op<Unary> bitwise_not({"aten.bitwise_not", same_type, "aten::bitwise_not.out"});

constexpr Op<Unary> exp({"aten.exp", same_float, "aten::exp.out"});
constexpr Op<Unary> expm1({"aten.expm1", same_float, "aten::expm1.out"});
constexpr Op<Unary> log({"aten.log", same_float, "aten::log.out"});
constexpr Op<Unary> log1p({"aten.log1p", same_float, "aten::log1p.out"});
constexpr Op<Unary> sqrt({"aten.sqrt", same_float, "aten::sqrt.out"});
constexpr Op<Unary> rsqrt({"aten.rsqrt", same_float, "aten::rsqrt.out"});
constexpr Op<Unary> reciprocal({"aten.reciprocal", same_float, "aten::reciprocal.out"});
constexpr Op<Unary> sin({"aten.sin", same_float, "aten::sin.out"});
constexpr Op<Unary> cos({"aten.cos", same_float, "aten::cos.out"});
constexpr Op<Unary> tan({"aten.tan", same_float, "aten::tan.out"});
constexpr Op<Unary> erf({"aten.erf", same_float, "aten::erf.out"});
constexpr Op<Unary> log2({"aten.log2", same_float, "aten::log2.out"});
constexpr Op<Unary> log10({"aten.log10", same_float, "aten::log10.out"});
constexpr Op<Unary> asin({"aten.asin", same_float, "aten::asin.out"});
constexpr Op<Unary> acos({"aten.acos", same_float, "aten::acos.out"});
constexpr Op<Unary> atan({"aten.atan", same_float, "aten::atan.out"});
constexpr Op<Unary> sinh({"aten.sinh", same_float, "aten::sinh.out"});
constexpr Op<Unary> cosh({"aten.cosh", same_float, "aten::cosh.out"});
constexpr Op<Unary> asinh({"aten.asinh", same_float, "aten::asinh.out"});
constexpr Op<Unary> acosh({"aten.acosh", same_float, "aten::acosh.out"});
constexpr Op<Unary> atanh({"aten.atanh", same_float, "aten::atanh.out"});

constexpr Op<Binary> add({"aten.add", infer_binary, "aten::add.out", with_unit_alpha});
constexpr Op<Binary> sub({"aten.sub", infer_binary, "aten::sub.out", with_unit_alpha});
constexpr Op<Binary> mul({"aten.mul", infer_binary, "aten::mul.out"});
constexpr Op<Binary> div({"aten.div", infer_float_binary, "aten::div.out"});
constexpr Op<Binary> atan2({"aten.atan2", infer_float_binary, "aten::atan2.out"});
constexpr Op<Binary> pow({"aten.pow", infer_binary, "aten::pow.Tensor_Tensor_out"});
constexpr Op<Binary> minimum({"aten.minimum", infer_binary, "aten::minimum.out"});
constexpr Op<Binary> maximum({"aten.maximum", infer_binary, "aten::maximum.out"});
constexpr Op<Binary> remainder({"aten.remainder", infer_binary, "aten::remainder.Tensor_out"});
constexpr Op<Binary> fmod({"aten.fmod", infer_binary, "aten::fmod.Tensor_out"});
constexpr Op<Binary> floor_divide({"aten.floor_divide", infer_binary, "aten::floor_divide.out"});
constexpr Op<Binary> trunc_divide({"aten.trunc_divide", infer_binary, "aten::div.out_mode",
                                   [](const Binary& args) { return pack_fields(args.a, args.b, "trunc"); }});
constexpr Op<Binary> bitwise_and({"aten.bitwise_and", infer_binary, "aten::bitwise_and.Tensor_out"});
constexpr Op<Binary> bitwise_or({"aten.bitwise_or", infer_binary, "aten::bitwise_or.Tensor_out"});
constexpr Op<Binary> bitwise_xor({"aten.bitwise_xor", infer_binary, "aten::bitwise_xor.Tensor_out"});
constexpr Op<Binary> shift_left({"aten.bitwise_left_shift", infer_binary, "aten::bitwise_left_shift.Tensor_out"});
constexpr Op<Binary> shift_right({"aten.bitwise_right_shift", infer_binary, "aten::bitwise_right_shift.Tensor_out"});

constexpr Op<Binary> eq({"aten.eq", infer_comparison, "aten::eq.Tensor_out"});
constexpr Op<Binary> ne({"aten.ne", infer_comparison, "aten::ne.Tensor_out"});
constexpr Op<Binary> lt({"aten.lt", infer_comparison, "aten::lt.Tensor_out"});
constexpr Op<Binary> le({"aten.le", infer_comparison, "aten::le.Tensor_out"});
constexpr Op<Binary> gt({"aten.gt", infer_comparison, "aten::gt.Tensor_out"});
constexpr Op<Binary> ge({"aten.ge", infer_comparison, "aten::ge.Tensor_out"});

constexpr Op<Where> where({"aten.where", infer_where, "aten::where.self_out"});

constexpr Op<Cast> cast({
    .name = "aten._to_copy",
    .infer =
        [](const Cast& args) {
          return Type{args.dtype, args.input.shape()};
        },
    .kernel = "dim_order_ops::_to_dim_order_copy.out",
    .kernel_arguments =
        [](const Cast& args) { return pack_fields(args.input, false, axis_range(0, args.input.rank())); },
    .traits = {.identity_if_same_type = true},
});

void add_core_elementwise(Library& library) {
  library.add({&neg, &abs, &sign, &floor, &ceil, &round, &trunc, &bitwise_not});
  library.add({&exp, &expm1, &log, &log1p, &sqrt, &rsqrt, &reciprocal, &sin, &cos, &tan, &erf});
  library.add({&add, &sub, &mul, &div, &pow, &minimum, &maximum, &remainder, &fmod, &floor_divide, &trunc_divide});
  library.add({&bitwise_and, &bitwise_or, &bitwise_xor, &eq, &ne, &lt, &le, &gt, &ge, &where, &cast});
  library.add(
      {&log2, &log10, &asin, &acos, &atan, &sinh, &cosh, &asinh, &acosh, &atanh, &atan2, &shift_left, &shift_right});
}

}  // namespace taper::ops
