// Softmax and the normalisations.

#include <cmath>

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/drivers/groups.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

template <bool logarithm>
Status softmax(const View& self, int64_t dim, Unused /*half_to_float*/, Output out) {
  TAPER_ASSIGN(const Axes axis, wrap_axes({dim}, self.rank()));
  TAPER_ASSIGN(const View result, out.resize(self.shape));
  const Groups groups(self, axis);
  Reader<double> for_peak(groups.elements);
  Reader<double> for_sum(groups.elements);
  Reader<double> values(groups.elements);
  Writer<double> writer(result.move_last(axis));
  for (int64_t group = 0; groups.size > 0 && group < groups.count; ++group) {
    double peak = -infinity;
    for (int64_t i = 0; i < groups.size; ++i) peak = maximum(peak, for_peak.next());
    double sum = 0;
    for (int64_t i = 0; i < groups.size; ++i) sum += std::exp(for_sum.next() - peak);
    const double log_sum = std::log(sum);
    for (int64_t i = 0; i < groups.size; ++i) {
      const double exponent = values.next() - peak - log_sum;
      writer.put(logarithm ? exponent : std::exp(exponent));
    }
  }
  return {};
}

/// A weight or a bias of the shape `own`, spread over `shape`. An absent one is `otherwise`.
Result<View> spread(const Tensor* parameter, const Shape& own, const Shape& shape, View (*otherwise)(const Shape&)) {
  if (parameter == nullptr) return otherwise(shape);
  TAPER_EXPECT(parameter->numel() == own.numel(), "expected ", own.numel(), " parameters, found ", parameter->shape());
  return View(*parameter).reshape(own).broadcast(shape);
}

struct Normalisation {
  Axes axes;
  Shape parameter_shape;
  const Tensor* weight;
  const Tensor* bias;
  double eps;
  bool centred = true;
  /// Where the mean and the reciprocal of the deviation of each group go, if anywhere.
  const View* means = nullptr;
  const View* scales = nullptr;
};

Status normalise(const View& input, const Normalisation& how, const View& out) {
  TAPER_ASSIGN(const View weight, spread(how.weight, how.parameter_shape, input.shape, ones));
  TAPER_ASSIGN(const View bias, spread(how.bias, how.parameter_shape, input.shape, zeros));
  const Groups groups(input, how.axes);
  MomentReader moments(groups);
  Reader<double> values(groups.elements);
  Reader<double> weights(weight.move_last(how.axes));
  Reader<double> biases(bias.move_last(how.axes));
  Writer<double> writer(out.move_last(how.axes));
  for (int64_t group = 0; group < groups.count && (groups.size > 0 || how.means != nullptr); ++group) {
    const auto [mean, squares] = moments.next(how.centred);
    const double scale = 1 / std::sqrt(squares / static_cast<double>(groups.size) + how.eps);
    for (int64_t i = 0; i < groups.size; ++i)
      writer.put((values.next() - mean) * scale * weights.next() + biases.next());
    if (how.means == nullptr) continue;
    store(*how.means, group, groups.size > 0 ? mean : 0);
    store(*how.scales, group, scale);
  }
  return {};
}

Result<Axes> trailing_axes(const Shape& shape, const Shape& trailing) {
  const int first = shape.rank() - trailing.rank();
  TAPER_EXPECT(first >= 0 && Shape(shape.span().subspan(first)) == trailing, "expected a shape that ends in ", trailing,
               ", found ", shape);
  return axis_range(first, shape.rank());
}

/// The sum of `term(i)` below `count`, in partial sums that do not wait for each other.
template <class Term>
double sum_of(int64_t count, Term term) {
  constexpr int ways = 4;
  double sums[ways] = {};
  int64_t i = 0;
  for (; i + ways <= count; i += ways) {
#pragma GCC unroll 4
    for (int way = 0; way < ways; ++way) sums[way] += term(i + way);
  }
  for (; i < count; ++i) sums[0] += term(i);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// `normalise` for dense float32 rows with a weight and a bias. Stock files leave every such layer norm to this kernel.
void normalise_float_rows(const View& input, const Normalisation& how, const View& out) {
  const int64_t size = how.parameter_shape.numel();
  const auto* weight = how.weight->data<float>();
  const auto* bias = how.bias->data<float>();
  for (int64_t row = 0, rows = how.means->numel(); row < rows; ++row) {
    const auto* x = reinterpret_cast<const float*>(input.address(row * size));
    auto* y = reinterpret_cast<float*>(out.address(row * size));
    const double mean = sum_of(size, [&](int64_t i) { return x[i]; }) / static_cast<double>(size);
    const double squares = sum_of(size, [&](int64_t i) { return (x[i] - mean) * (x[i] - mean); });
    const double scale = 1 / std::sqrt(squares / static_cast<double>(size) + how.eps);
    for (int64_t i = 0; i < size; ++i) y[i] = static_cast<float>((x[i] - mean) * scale * weight[i] + bias[i]);
    store(*how.means, row, mean);
    store(*how.scales, row, scale);
  }
}

Status layer_norm(const View& input, const Shape& normalized, const Tensor* weight, const Tensor* bias, double eps,
                  Output out, Output mean, Output rstd) {
  TAPER_ASSIGN(const Axes axes, trailing_axes(input.shape, normalized));
  TAPER_ASSIGN(const View result, out.resize(input.shape));
  TAPER_ASSIGN(const View means, mean.resize(reduced_shape(input.shape, axes, true)));
  TAPER_ASSIGN(const View scales, rstd.resize(means.shape));
  const Normalisation how{axes, normalized, weight, bias, eps, true, &means, &scales};
  const auto is_float_row = [&](const Tensor* x) {
    return x != nullptr && x->dtype() == DType::f32 && x->numel() == normalized.numel() && x->numel() > 0;
  };
  if (input.dtype != DType::f32 || result.dtype != DType::f32 || !is_float_row(weight) || !is_float_row(bias))
    return normalise(input, how, result);
  normalise_float_rows(input, how, result);
  return {};
}

Status rms_norm(const View& input, const Shape& normalized, const Tensor* weight, double eps, Output out) {
  TAPER_ASSIGN(const Axes axes, trailing_axes(input.shape, normalized));
  TAPER_ASSIGN(const View result, out.resize(input.shape));
  return normalise(input, {axes, normalized, weight, nullptr, eps, false}, result);
}

/// The input as [batch, channels, everything else].
Result<View> by_channel(const View& input) {
  TAPER_EXPECT(input.rank() >= 2, "expected a batch and a channel dimension, found ", input.shape);
  return input.reshape({input.shape[0], input.shape[1], input.shape.product(2, input.rank())});
}

Status group_norm(const View& input, const Tensor* weight, const Tensor* bias, Unused /*N*/, Unused /*C*/,
                  Unused /*HxW*/, int64_t groups, double eps, Output out, Output mean, Output rstd) {
  TAPER_ASSIGN(const View flat, by_channel(input));
  TAPER_EXPECT(groups > 0 && flat.shape[1] % groups == 0, "cannot split ", flat.shape[1], " channels in ", groups);
  TAPER_ASSIGN(const View result, out.resize(input.shape));
  TAPER_ASSIGN(const View means, mean.resize({flat.shape[0], groups}));
  TAPER_ASSIGN(const View scales, rstd.resize(means.shape));
  const Shape shape{flat.shape[0], groups, flat.shape[1] / groups, flat.shape[2]};
  return normalise(input.reshape(shape),
                   {axis_range(2, 4), {groups, shape[2], 1}, weight, bias, eps, true, &means, &scales},
                   result.reshape(shape));
}

Status batch_norm_inference(const View& input, const Tensor* weight, const Tensor* bias, const Tensor& mean,
                            const Tensor& variance, Unused /*momentum*/, double eps, Output out, Output saved_mean,
                            Output saved_rstd) {
  TAPER_ASSIGN(const View flat, by_channel(input));
  const Shape channels{flat.shape[1]};
  TAPER_ASSIGN(const View weights, spread(weight, channels, channels, ones));
  TAPER_ASSIGN(const View biases, spread(bias, channels, channels, zeros));
  TAPER_ASSIGN(const View means, spread(&mean, channels, channels, zeros));
  TAPER_ASSIGN(const View variances, spread(&variance, channels, channels, ones));
  TAPER_TRY(saved_mean.resize({0}).status());
  TAPER_TRY(saved_rstd.resize({0}).status());
  TAPER_ASSIGN(const View result, out.resize(input.shape));
  Reader<double> values(flat);
  Writer<double> writer(result);
  for (int64_t plane = 0; plane * flat.shape[2] < flat.numel(); ++plane) {
    const auto of = [&](const View& parameter) { return load(parameter, plane % channels[0] * parameter.strides[0]); };
    const double centre = of(means);
    const double scale = of(weights) / std::sqrt(of(variances) + eps);
    const double shift = of(biases);
    for (int64_t i = 0; i < flat.shape[2]; ++i) writer.put((values.next() - centre) * scale + shift);
  }
  return {};
}

Status batch_norm_from_batch(const View& input, const Tensor* weight, const Tensor* bias, Unused /*training*/,
                             Unused /*momentum*/, double eps, Output out, Output saved_mean, Output saved_rstd) {
  TAPER_ASSIGN(const View flat, by_channel(input));
  TAPER_ASSIGN(const View result, out.resize(input.shape));
  TAPER_ASSIGN(const View means, saved_mean.resize({flat.shape[1]}));
  TAPER_ASSIGN(const View scales, saved_rstd.resize(means.shape));
  return normalise(flat, {~axis_bit(1), {flat.shape[1], 1}, weight, bias, eps, true, &means, &scales},
                   result.reshape(flat.shape));
}

Status batch_norm(const View& input, const Tensor* weight, const Tensor* bias, const Tensor& mean,
                  const Tensor& variance, bool training, Unused momentum, double eps, Output out, Output saved_mean,
                  Output saved_rstd) {
  TAPER_CHECK(!training, unsupported, "updating running statistics is part of training; export the model in eval mode");
  return batch_norm_inference(input, weight, bias, mean, variance, momentum, eps, out, saved_mean, saved_rstd);
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                                          \
  KERNEL(aten, _log_softmax, out, run<softmax<true>>)                                \
  KERNEL(aten, _native_batch_norm_legit, no_stats_out, run<batch_norm_from_batch>)   \
  KERNEL(aten, _native_batch_norm_legit, out, run<batch_norm>)                       \
  KERNEL(aten, _native_batch_norm_legit_no_training, out, run<batch_norm_inference>) \
  KERNEL(aten, _softmax, out, run<softmax<false>>)                                   \
  KERNEL(aten, native_group_norm, out, run<group_norm>)                              \
  KERNEL(aten, native_layer_norm, out, run<layer_norm>)                              \
  KERNEL(taper, rms_norm, out, run<rms_norm>)

TAPER_KERNEL_FAMILY(norm_kernels, TAPER_TABLE)

}  // namespace taper::kernels
