#include <cmath>

#include "taper/ops/aten/common.h"
#include "taper/ops/core/activation.h"

namespace taper::ops {
namespace {

Value clamp_between(Value self, const MaybeOperand& low, const MaybeOperand& high) {
  const std::optional<double> least = low ? low->known() : -HUGE_VAL;
  const std::optional<double> most = high ? high->known() : HUGE_VAL;
  if (is_float(self.dtype()) && least && most && *least <= *most) {
    if (*least == -HUGE_VAL && *most == HUGE_VAL) return self;
    return *least == 0 && *most == HUGE_VAL ? relu({self}) : clamp({self, *least, *most});
  }
  const Value raised = low ? promoted(maximum, self, *low) : self;
  return high ? promoted(minimum, raised, *high) : raised;
}

Value scaled_elu(Value self, double alpha, double scale, double input_scale) {
  if (input_scale == 1) return elu({self, alpha}) * scale;
  return choose(compared(gt, self, 0), self, expm1({self * input_scale}) * alpha) * scale;
}

template <const Op<Softmax>& op>
Value softmax_along(Value self, int64_t dim, std::optional<DType> dtype) {
  const Value x = cast({self, dtype.value_or(self.dtype())});
  if (x.rank() == 0) return view({op({view({x, {1}}), 0}), {}});
  return op({x, wrap_axis(dim, x.rank())});
}

template <const Op<Softmax>& op>
Value native_softmax(Value self, int64_t dim, bool half_to_float) {
  return softmax_along<op>(self, dim, half_to_float ? DType::f32 : self.dtype());
}

Value inactive_dropout(Value input, double p, bool train) {
  require(!train || p == 0, "dropout is random while training; call model.eval() before exporting");
  return input;
}

Value softplus(Value x, double beta, double threshold) {
  const Value raised = beta == 1 ? x : x * beta;
  const Value soft = log1p({exp({raised})});
  return choose(raised > threshold, x, beta == 1 ? soft : soft / beta);
}

/// Past 20, the tanh is 1 in any precision.
Value mish(Value x) { return x * tanh({softplus(x, 1, 20)}); }
Value hard_shrink(Value x, double lambda) { return choose(abs({x}) <= lambda, 0, x); }
Value soft_shrink(Value x, double lambda) { return x - clamp_between(x, -lambda, lambda); }

Value glu(Value x, int64_t dim) {
  const Dim half = floor_div(x.dim(dim), 2);
  return narrow(x, dim, 0, half) * sigmoid({narrow(x, dim, half, half)});
}

Values dropout_with_mask(Value input, double p, std::optional<bool> train) {
  return {inactive_dropout(input, p, train.value_or(true)), full({input.shape(), true, DType::boolean})};
}

Value inactive_rrelu(Value self, double lower, double upper, bool training, const Argument& /*generator*/) {
  require(!training, "rrelu is random while training; call model.eval() before exporting");
  return leaky_relu({self, (lower + upper) / 2});
}

/// A row of minus infinity gives zeros.
Value safe_softmax(Value self, int64_t dim, MaybeDType dtype) {
  return choose(reduce(any, unequal(self, -HUGE_VAL), Ints{dim}, true), softmax_along<softmax>(self, dim, dtype), 0);
}

}  // namespace

void add_aten_activation(Library& library) {
  library.define("sigmoid|special_expit(self)", of_float<sigmoid>);
  library.define("tanh(self)", of_float<tanh>);
  library.define("silu(self)", of_float<silu>);
  library.define("hardsigmoid(self)", of_float<hardsigmoid>);
  library.define("hardswish(self)", of_float<hardswish>);

  library.define("clamp|clamp.Tensor|clip|clip.Tensor(self, min=None, max=None)", clamp_between);
  library.define("clamp_min|clamp_min.Tensor(self, min)",
                 [](Value self, const Operand& low) { return clamp_between(self, low, {}); });
  library.define("clamp_max|clamp_max.Tensor(self, max)",
                 [](Value self, const Operand& high) { return clamp_between(self, {}, high); });
  library.define("relu(self)", [](Value self) { return clamp_between(self, 0, {}); });
  library.define("relu6(self)", [](Value self) { return clamp_between(self, 0, 6); });
  library.define("hardtanh(self, min_val=-1, max_val=1)", [](Value self, const Operand& low, const Operand& high) {
    return cast({clamp_between(self, low, high), self.dtype()});
  });

  library.define("gelu(self, approximate='none')", [](Value self, const std::string& approximate) {
    require(approximate == "none" || approximate == "tanh", "expected 'none' or 'tanh', got '{}'", approximate);
    return gelu({self, approximate == "tanh"});
  });
  library.define("leaky_relu(self, negative_slope=0.01)", [](Value self, double slope) {
    return leaky_relu({self, slope});
  });
  library.define("prelu(self, weight)", [](Value self, Value weight) {
    return prelu({self, self.rank() < 2 ? view({weight, {}}) : along_axis(weight, 1, self.rank())});
  });
  library.define("elu(self, alpha=1, scale=1, input_scale=1)", scaled_elu);
  library.define("celu(self, alpha=1)", [](Value self, double alpha) { return scaled_elu(self, alpha, 1, 1 / alpha); });
  library.define("selu(self)", [](Value self) { return scaled_elu(self, 1.6732632423543772, 1.0507009873554805, 1); });
  library.define("rrelu(self, lower=0.125, upper=0.3333333333333333, training=False, generator=None)", inactive_rrelu);
  library.define("softplus(self, beta=1, threshold=20)", in_float<softplus>);
  library.define("mish(self)", in_float<mish>);
  library.define("log_sigmoid(self)", in_float<log_sigmoid>);
  library.define("hardshrink(self, lambd=0.5)", hard_shrink);
  library.define("softshrink(self, lambd=0.5)", soft_shrink);
  library.define("glu(self, dim=-1)", in_float<glu>);
  library.define("threshold(self, threshold, value)", [](Value self, const Operand& threshold, const Operand& value) {
    return choose(self <= threshold, value.to(self.dtype()), self);
  });

  library.define("softmax.int|special_softmax(self, dim, dtype=None)", softmax_along<softmax>);
  library.define("log_softmax.int|special_log_softmax(self, dim, dtype=None)", softmax_along<log_softmax>);
  library.define("_safe_softmax(self, dim, dtype=None)", safe_softmax);
  library.define("_softmax(self, dim, half_to_float)", native_softmax<softmax>);
  library.define("_log_softmax(self, dim, half_to_float)", native_softmax<log_softmax>);

  library.define("dropout|feature_dropout|alpha_dropout|feature_alpha_dropout(input, p, train)", inactive_dropout,
                 Aliasing::always);
  library.define("native_dropout(input, p, train)", dropout_with_mask);
}

}  // namespace taper::ops
