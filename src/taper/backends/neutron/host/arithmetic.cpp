// Elementwise operators, reductions, softmax and bilinear resizing.

#include "taper/backends/neutron/host/call.h"

namespace taper::backends::neutron {
namespace {

using Combine = double (*)(double, double);

double plus(double a, double b) { return a + b; }
double larger(double a, double b) { return std::max(a, b); }
double smaller(double a, double b) { return std::min(a, b); }

Step unary(const Call& call, const std::function<double(double)>& function) {
  const Operand x = call.operand(0);
  const Target target = call.target(x.shape);
  std::array<int8_t, 256> table;
  for (int i = INT8_MIN; i <= INT8_MAX; ++i)
    table[i - INT8_MIN] = target.rounded(function(x.real(static_cast<int8_t>(i))));
  return [=] {
    std::transform(x.data, x.data + product(x.shape), target.data, [&](int8_t i) { return table[i - INT8_MIN]; });
  };
}

Step binary(const Call& call, Combine combine) {
  const Operand a = call.operand(0), b = call.operand(1);
  const Sizes& shape = call.result_shape();
  return [=, in_a = broadcast_offsets(a.shape, shape), in_b = broadcast_offsets(b.shape, shape),
          target = call.target(shape)] {
    // The result holds the first operand in between.
    int8_t* out = target.data;
    for_each_offset(in_a, [&](int64_t offset) { *out++ = a.data[offset]; });
    out = target.data;
    for_each_offset(in_b, [&](int64_t offset) {
      *out = target.rounded(combine(a.real(*out), b.real(b.data[offset])));
      ++out;
    });
  };
}

Step reduction(const Call& call, double start, Combine combine) {
  const Operand x = call.operand(0);
  Sizes shape = x.shape;
  for (const int64_t axis : call.integers(1)) {
    require(axis >= 0 && axis < x.rank(), "its operand has no axis {}", axis);
    shape[axis] = 1;
  }
  const int64_t divisor = call.op() == Op::MEAN ? product(x.shape) / product(shape) : 1;
  return [=, in_result = broadcast_offsets(shape, x.shape), target = call.target(shape)] {
    std::vector<double> totals(product(shape), start);
    const int8_t* next = x.data;
    for_each_offset(in_result, [&](int64_t offset) { totals[offset] = combine(totals[offset], x.real(*next++)); });
    std::transform(totals.begin(), totals.end(), target.data,
                   [&](double total) { return target.rounded(total / static_cast<double>(divisor)); });
  };
}

Step softmax(const Call& call) {
  const Operand x = call.operand(0);
  require(x.rank() > 0, "its operand has no axis");
  return [=, beta = call.attributes().factor, target = call.target(x.shape)] {
    std::vector<double> powers(x.shape.back());
    for (int64_t first = 0; first < product(x.shape); first += x.shape.back()) {
      const std::span row(x.data + first, powers.size());
      const double peak = x.real(*std::max_element(row.begin(), row.end()));
      double sum = 0;
      for (size_t i = 0; i < row.size(); ++i) sum += powers[i] = std::exp(beta * (x.real(row[i]) - peak));
      for (size_t i = 0; i < row.size(); ++i) target.data[first + i] = target.rounded(powers[i] / sum);
    }
  };
}

/// The two positions that one of the result blends, and the second one's share.
struct Blend {
  int64_t first, second;
  double share;
};

std::vector<Blend> blends(int64_t from, int64_t to, const tflite::Attributes& attributes) {
  const int64_t corner = attributes.align_corners && to > 1 ? 1 : 0;
  const double ratio = static_cast<double>(from - corner) / static_cast<double>(to - corner);
  const double half = attributes.half_pixel_centers ? 0.5 : 0;
  std::vector<Blend> all;
  for (int64_t i = 0; i < to; ++i) {
    const double place = std::clamp((static_cast<double>(i) + half) * ratio - half, 0.0, static_cast<double>(from - 1));
    const auto first = static_cast<int64_t>(place);
    all.push_back({first, std::min(first + 1, from - 1), place - std::floor(place)});
  }
  return all;
}

Step resize_bilinear(const Call& call) {
  const Operand x = call.operand(0, 4);
  const Sizes size = call.integers(1, 2);
  const Target target = call.target({x.shape[0], size[0], size[1], x.shape[3]});
  return [=, rows = blends(x.shape[1], size[0], call.attributes()),
          columns = blends(x.shape[2], size[1], call.attributes())] {
    int8_t* out = target.data;
    for (int64_t image = 0; image < x.shape[0]; ++image) {
      for (const Blend& row : rows) {
        for (const Blend& column : columns) {
          for (int64_t channel = 0; channel < x.shape[3]; ++channel) {
            const auto along = [&](int64_t y) {
              const int8_t* line = x.data + (image * x.shape[1] + y) * x.shape[2] * x.shape[3] + channel;
              return std::lerp(x.real(line[column.first * x.shape[3]]), x.real(line[column.second * x.shape[3]]),
                               column.share);
            };
            *out++ = target.rounded(std::lerp(along(row.first), along(row.second), row.share));
          }
        }
      }
    }
  };
}

}  // namespace

Step arithmetic_step(const Call& call) {
  const double slope = call.attributes().factor;
  switch (call.op()) {
    case Op::QUANTIZE: return unary(call, [](double x) { return x; });
    case Op::RELU: return unary(call, [](double x) { return std::max(x, 0.0); });
    case Op::RELU6: return unary(call, [](double x) { return std::clamp(x, 0.0, 6.0); });
    case Op::RELU_N1_TO_1: return unary(call, [](double x) { return std::clamp(x, -1.0, 1.0); });
    case Op::LEAKY_RELU: return unary(call, [slope](double x) { return x > 0 ? x : slope * x; });
    case Op::HARD_SWISH: return unary(call, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; });
    case Op::LOGISTIC: return unary(call, [](double x) { return 1 / (1 + std::exp(-x)); });
    case Op::TANH: return unary(call, [](double x) { return std::tanh(x); });
    case Op::ABS: return unary(call, [](double x) { return std::abs(x); });
    case Op::EXP: return unary(call, [](double x) { return std::exp(x); });
    case Op::LOG: return unary(call, [](double x) { return std::log(x); });
    case Op::RSQRT: return unary(call, [](double x) { return 1 / std::sqrt(x); });
    case Op::ADD: return binary(call, plus);
    case Op::SUB: return binary(call, [](double a, double b) { return a - b; });
    case Op::MUL: return binary(call, [](double a, double b) { return a * b; });
    case Op::PRELU: return binary(call, [](double a, double b) { return a > 0 ? a : a * b; });
    case Op::MAXIMUM: return binary(call, larger);
    case Op::MINIMUM: return binary(call, smaller);
    case Op::MEAN:
    case Op::SUM: return reduction(call, 0, plus);
    case Op::REDUCE_MAX: return reduction(call, -HUGE_VAL, larger);
    case Op::REDUCE_MIN: return reduction(call, HUGE_VAL, smaller);
    case Op::SOFTMAX: return softmax(call);
    case Op::RESIZE_BILINEAR: return resize_bilinear(call);
    default: return {};
  }
}

}  // namespace taper::backends::neutron
