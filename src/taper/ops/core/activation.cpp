#include "taper/ops/core/activation.h"

#include <cmath>
#include <numbers>

#include "taper/ops/core/reduction.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

namespace taper::ops {
namespace {

Type infer_clamp(const Clamp& args) {
  require(args.min <= args.max, "expected min <= max, got {} and {}", args.min, args.max);
  return same_float(args);
}

/// The stock kernel refuses a bound that the dtype cannot hold, infinity included.
Arguments clamp_kernel_arguments(const Clamp& args) {
  const auto bound = [](double value, double open) { return value == open ? Argument() : Argument(value); };
  return pack_fields(args.input, bound(args.min, -INFINITY), bound(args.max, INFINITY));
}

Value decompose_gelu(const Gelu& args) {
  const Value x = args.input;
  if (!args.approximate) return x * 0.5 * (erf({x * (1 / std::numbers::sqrt2)}) + 1);
  return x * 0.5 * (tanh({(x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)}) + 1);
}

Type infer_prelu(const Prelu& args) {
  require_same_dtype(args.input, args.slope);
  require_broadcasts_to(args.slope.shape(), args.input.shape());
  return same_float(args);
}

Type infer_softmax(const Softmax& args) {
  require_axis(args.input, args.axis);
  return same_float(args);
}

Arguments softmax_kernel_arguments(const Softmax& args) { return pack_fields(args.input, args.axis, false); }

Value decompose_log_softmax(const Softmax& args) {
  const Value shifted = args.input - amax({args.input, {args.axis}});
  return shifted - log({sum({exp({shifted}), {args.axis}})});
}

}  // namespace

constexpr Op<Unary> relu({"aten.relu", same_float, "aten::relu.out"});
constexpr Op<Unary> sigmoid({"aten.sigmoid", same_float, "aten::sigmoid.out"});
constexpr Op<Unary> tanh({"aten.tanh", same_float, "aten::tanh.out"});
constexpr Op<Clamp> clamp({"aten.clamp", infer_clamp, "aten::clamp.out", clamp_kernel_arguments});
constexpr Op<LeakyRelu> leaky_relu({"aten.leaky_relu", same_float, "aten::leaky_relu.out"});
constexpr Op<Softmax> softmax({"aten.softmax", infer_softmax, "aten::_softmax.out", softmax_kernel_arguments});
constexpr Op<Softmax> log_softmax({"aten.log_softmax", infer_softmax, "aten::_log_softmax.out",
                                   softmax_kernel_arguments, decompose_log_softmax});

constexpr Op<Unary> silu({
    .name = "aten.silu",
    .infer = same_float,
    .kernel = "taper::silu.out",
    .decompose = [](const Unary& args) { return args.input * sigmoid(args); },
});

constexpr Op<Unary> hardsigmoid({
    .name = "aten.hardsigmoid",
    .infer = same_float,
    .kernel = "taper::hardsigmoid.out",
    .decompose =
        [](const Unary& args) {
          return clamp({args.input + 3, 0, 6}) / 6;
        },
});

constexpr Op<Unary> hardswish({
    .name = "aten.hardswish",
    .infer = same_float,
    .kernel = "taper::hardswish.out",
    .decompose = [](const Unary& args) { return args.input * hardsigmoid(args); },
});

constexpr Op<Gelu> gelu({
    .name = "aten.gelu",
    .infer = same_float,
    .kernel = "aten::gelu.out",
    .kernel_arguments = [](const Gelu& args) { return pack_fields(args.input, args.approximate ? "tanh" : "none"); },
    .decompose = decompose_gelu,
});

constexpr Op<Prelu> prelu({
    .name = "aten.prelu",
    .infer = infer_prelu,
    .decompose =
        [](const Prelu& args) { return choose(compared(gt, args.input, 0), args.input, args.input * args.slope); },
});

constexpr Op<Elu> elu({
    .name = "aten.elu",
    .infer = same_float,
    .kernel = "aten::elu.out",
    .kernel_arguments = [](const Elu& args) { return pack_fields(args.input, args.alpha, 1, 1); },
});

void add_core_activation(Library& library) {
  library.add({&relu, &sigmoid, &tanh, &silu, &hardsigmoid, &hardswish, &clamp, &gelu, &leaky_relu, &prelu, &elu});
  library.add({&softmax, &log_softmax});
}

}  // namespace taper::ops
