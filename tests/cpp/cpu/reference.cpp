#include "cpu/reference.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "taper/cpu/infer.h"
#include "taper/support/error.h"

namespace taper::cpu {
namespace {

using Index = Shape;

double maximum(double a, double b) { return std::isnan(a) || a > b ? a : b; }
double minimum(double a, double b) { return std::isnan(a) || a < b ? a : b; }

Index with(Index index, int axis, int64_t value) {
  index[axis] = value;
  return index;
}

double reduce(Reduction kind, const std::vector<double>& values) {
  double total = kind == Reduction::max ? -INFINITY : kind == Reduction::min ? INFINITY : 0;
  for (double x : values)
    total = kind == Reduction::max ? maximum(total, x) : kind == Reduction::min ? minimum(total, x) : total + x;
  return kind == Reduction::mean ? total / static_cast<double>(values.size()) : total;
}

std::vector<double> softmax(std::vector<double> row) {
  const double largest = reduce(Reduction::max, row);
  for (double& x : row) x = std::exp(x - largest);
  const double sum = reduce(Reduction::sum, row);
  for (double& x : row) x /= sum;
  return row;
}

/// The elements that differ from `index` only along `axes`.
std::vector<double> along(const Array& x, const Index& index, const std::vector<int64_t>& axes) {
  Shape sizes;
  for (int64_t axis : axes) sizes.push_back(x.shape[axis]);
  const auto element = [&](const Index& offsets) {
    Index at = index;
    for (int i = 0; i < sizes.rank(); ++i) at[axes[i]] = offsets[i];
    return x(at);
  };
  return generate(sizes, element).values;
}

/// Gives one element of a node's result.
struct Element {
  const Signature& sizes;
  const Shape& shape;
  std::vector<const Array*> in;

  double optional(size_t input, const Index& i, double absent) const {
    return input < in.size() && in[input] != nullptr ? (*in[input])(i) : absent;
  }
  double x(const Index& i) const { return (*in[0])(i); }
  double pixel(const Index& i, int64_t channel, int64_t row, int64_t column) const {
    const Shape& image = in[0]->shape;
    return in[0]->values[((i[0] * image[1] + channel) * image[2] + row) * image[3] + column];
  }
  bool inside(int64_t row, int64_t column) const {
    return row >= 0 && row < in[0]->shape[2] && column >= 0 && column < in[0]->shape[3];
  }

  double operator()(const Scalar& op, const Index& /*i*/) const { return op.value; }
  double operator()(const Unary& op, const Index& i) const { return evaluate(op, x(i)); }

  double operator()(const Binary& op, const Index& i) const {
    const double a = x(i);
    const double b = (*in[1])(i);
    const double results[] = {a + b,         a - b,         a * b,          a / b,
                              minimum(a, b), maximum(a, b), std::pow(a, b), a > 0 ? a : a * b};
    return results[static_cast<int>(op.kind)];
  }

  double operator()(const Conv& op, const Index& i) const {
    const Shape& w = in[1]->shape;
    const Sliding& s = op.sliding;
    const int64_t first_channel = i[1] / (w[0] / op.groups) * w[1];
    double sum = optional(2, {i[1]}, 0);
    for (int64_t tap = 0, taps = w[2] * w[3]; tap < taps; ++tap) {
      const int64_t row = i[2] * s.stride[0] + tap / w[3] * s.dilation[0] - s.pad_before[0];
      const int64_t column = i[3] * s.stride[1] + tap % w[3] * s.dilation[1] - s.pad_before[1];
      if (!inside(row, column)) continue;
      for (int64_t c = 0; c < w[1]; ++c)
        sum += pixel(i, first_channel + c, row, column) * in[1]->values[(i[1] * w[1] + c) * taps + tap];
    }
    return sum;
  }

  double operator()(const TransposedConv& op, const Index& i) const {
    const Shape& w = in[1]->shape;
    const Sliding& s = op.sliding;
    const int64_t channels = w[0] / op.groups;
    double sum = optional(2, {i[1]}, 0);
    for (int64_t tap = 0; tap < w[2] * w[3]; ++tap) {
      const int64_t row = i[2] + s.pad_before[0] - tap / w[3] * s.dilation[0];
      const int64_t column = i[3] + s.pad_before[1] - tap % w[3] * s.dilation[1];
      if (row % s.stride[0] != 0 || column % s.stride[1] != 0 || !inside(row / s.stride[0], column / s.stride[1]))
        continue;
      for (int64_t c = i[1] / w[1] * channels; c < (i[1] / w[1] + 1) * channels; ++c) {
        sum +=
            pixel(i, c, row / s.stride[0], column / s.stride[1]) * (*in[1])({c, i[1] % w[1], tap / w[3], tap % w[3]});
      }
    }
    return sum;
  }

  double operator()(const Linear& /*op*/, const Index& i) const {
    const int last = i.rank() - 1;
    const int64_t depth = in[1]->shape[1];
    int64_t row = 0;
    for (int axis = 0; axis < last; ++axis) row = row * shape[axis] + i[axis];
    double sum = optional(2, i, 0);
    for (int64_t k = 0; k < depth; ++k) sum += in[0]->values[row * depth + k] * in[1]->values[i[last] * depth + k];
    return sum;
  }

  double operator()(const MatMul& /*op*/, const Index& i) const {
    const int last = i.rank() - 1;
    double sum = 0;
    for (int64_t k = 0; k < in[0]->shape[in[0]->shape.rank() - 1]; ++k)
      sum += x(with(i, last, k)) * (*in[1])(with(i, last - 1, k));
    return sum;
  }

  double operator()(const Pool& op, const Index& i) const {
    const Sliding& s = op.sliding;
    std::vector<double> values;
    for (int64_t tap = 0; tap < op.window[0] * op.window[1]; ++tap) {
      const int64_t row = i[2] * s.stride[0] + tap / op.window[1] * s.dilation[0] - s.pad_before[0];
      const int64_t column = i[3] * s.stride[1] + tap % op.window[1] * s.dilation[1] - s.pad_before[1];
      const bool in_padding = row < in[0]->shape[2] + s.pad_after[0] && column < in[0]->shape[3] + s.pad_after[1];
      if (inside(row, column)) values.push_back(pixel(i, i[1], row, column));
      if (!inside(row, column) && in_padding && op.count_padding) values.push_back(0);
    }
    return op.divisor != 0 ? reduce(Reduction::sum, values) / op.divisor : reduce(op.kind, values);
  }

  double operator()(const AdaptivePool& op, const Index& i) const {
    const Shape& image = in[0]->shape;
    std::vector<double> values;
    for (int64_t row = i[2] * image[2] / shape[2]; row * shape[2] < (i[2] + 1) * image[2]; ++row) {
      for (int64_t column = i[3] * image[3] / shape[3]; column * shape[3] < (i[3] + 1) * image[3]; ++column) {
        values.push_back(pixel(i, i[1], row, column));
      }
    }
    return reduce(op.kind, values);
  }

  double operator()(const Resize& op, const Index& i) const {
    double at[2];
    for (int axis : {0, 1}) {
      const double input = in[0]->shape[2 + axis];
      const double output = shape[2 + axis];
      const double step = op.step[axis] > 0 ? op.step[axis] : input / output;
      const double index = i[2 + axis];
      const double places[] = {std::floor(index * step), std::floor((index + 0.5) * step), (index + 0.5) * step - 0.5,
                               output > 1 ? index * (input - 1) / (output - 1) : 0};
      at[axis] = std::clamp(places[static_cast<int>(op.mode)], 0.0, input - 1);
    }
    double sum = 0;
    for (int64_t row = std::floor(at[0]); row < at[0] + 1; ++row) {
      for (int64_t column = std::floor(at[1]); column < at[1] + 1; ++column) {
        sum += (1 - std::abs(at[0] - row)) * (1 - std::abs(at[1] - column)) * pixel(i, i[1], row, column);
      }
    }
    return sum;
  }

  double operator()(const Reduce& op, const Index& i) const {
    Index full;
    for (int axis = 0, next = 0; axis < in[0]->shape.rank(); ++axis) {
      full.push_back(op.keep_axes || std::count(op.axes.begin(), op.axes.end(), axis) == 0 ? i[next++] : 0);
    }
    return reduce(op.kind, along(*in[0], full, op.axes));
  }

  double operator()(const Norm& op, const Index& i) const {
    std::vector<int64_t> axes;
    for (int64_t axis = i.rank() - op.axes; axis < i.rank(); ++axis) axes.push_back(axis);
    std::vector<double> row = along(*in[0], i, axes);
    const double mean = op.centered ? reduce(Reduction::mean, row) : 0;
    for (double& value : row) value = (value - mean) * (value - mean);
    return (x(i) - mean) / std::sqrt(reduce(Reduction::mean, row) + op.epsilon) * optional(1, i, 1) + optional(2, i, 0);
  }

  double operator()(const Softmax& op, const Index& i) const {
    const double share = softmax(along(*in[0], i, {op.axis}))[i[op.axis]];
    return op.logarithm ? std::log(share) : share;
  }

  /// The weights of the last query, which the elements of its row share.
  mutable std::vector<double> attention_weights;
  bool boolean_mask = false;

  double operator()(const Attention& op, const Index& i) const {
    const Array& k = *in[1];
    const int64_t head = i[1] / (shape[1] / k.shape[1]);
    const int64_t first_key = (i[0] * k.shape[1] + head) * k.shape[2];
    if (i[3] == 0) {
      const std::vector<double> query = along(*in[0], i, {3});
      std::vector<double> scores(k.shape[2]);
      for (int64_t key = 0; key < k.shape[2]; ++key) {
        for (size_t d = 0; d < query.size(); ++d)
          scores[key] += op.scale * query[d] * k.values[(first_key + key) * query.size() + d];
        const double mask = optional(3, with(i, 3, key), 0);
        scores[key] += boolean_mask ? std::log(mask) : mask;
        if (op.causal && key > i[2]) scores[key] = -INFINITY;
      }
      attention_weights =
          reduce(Reduction::max, scores) == -INFINITY ? std::vector<double>(scores.size()) : softmax(scores);
    }
    double sum = 0;
    for (int64_t key = 0; key < k.shape[2]; ++key)
      sum += attention_weights[key] * in[2]->values[(first_key + key) * shape[3] + i[3]];
    return sum;
  }

  double operator()(const Embedding& /*op*/, const Index& i) const {
    return x({static_cast<int64_t>((*in[1])(i.span().first(i.rank() - 1))), i[i.rank() - 1]});
  }

  double operator()(const IndexSelect& op, const Index& i) const {
    return x(with(i, op.axis, static_cast<int64_t>((*in[1])({i[op.axis]}))));
  }

  /// One sequence's next hidden state. `sums` and `input` hold all the gates.
  static std::vector<double> next_hidden(Recurrence::Kind kind, const std::vector<double>& input,
                                         const std::vector<double>& sums, const std::vector<double>& hidden,
                                         std::vector<double>& cell) {
    const size_t width = input.size() / Recurrence::gate_count(kind);
    std::vector<double> next(width);
    for (size_t j = 0; j < width; ++j) {
      const auto gate = [&](size_t g) { return input[g * width + j] + sums[g * width + j]; };
      const auto open = [&](size_t g) { return 1 / (1 + std::exp(-gate(g))); };
      if (kind == Recurrence::Kind::lstm) {
        cell[j] = open(1) * cell[j] + open(0) * std::tanh(gate(2));
        next[j] = open(3) * std::tanh(cell[j]);
      } else if (kind == Recurrence::Kind::gru) {
        next[j] = (1 - open(1)) * std::tanh(input[2 * width + j] + open(0) * sums[2 * width + j]) + open(1) * hidden[j];
      } else {
        next[j] = kind == Recurrence::Kind::tanh ? std::tanh(gate(0)) : maximum(gate(0), 0);
      }
    }
    return next;
  }

  Array whole(const Recurrence& op) const {
    const auto times = [](const Array& matrix, const std::vector<double>& vector) {
      std::vector<double> product(matrix.shape[0]);
      for (size_t i = 0; i < matrix.values.size(); ++i)
        product[i / vector.size()] += matrix.values[i] * vector[i % vector.size()];
      return product;
    };
    const int64_t steps = in[0]->shape[0];
    const int64_t batch = in[0]->shape[1];
    Array result{shape, std::vector<double>(steps * in[3]->values.size())};
    for (int64_t b = 0; b < batch; ++b) {
      std::vector<double> hidden = along(*in[3], {b, 0}, {1});
      std::vector<double> cell = in[4] != nullptr ? along(*in[4], {b, 0}, {1}) : std::vector<double>();
      for (int64_t i = 0; i < steps; ++i) {
        const int64_t t = op.reverse ? steps - 1 - i : i;
        std::vector<double> sums = times(*in[1], hidden);
        for (int64_t j = 0; j < std::ssize(sums); ++j) sums[j] += optional(2, {j}, 0);
        hidden = next_hidden(op.kind, along(*in[0], {t, b, 0}, {2}), sums, hidden, cell);
        if (in[5] != nullptr) hidden = times(*in[5], hidden);
        std::copy(hidden.begin(), hidden.end(), &result.values[(t * batch + b) * hidden.size()]);
      }
      result.values.insert(result.values.end(), cell.begin(), cell.end());
    }
    return result;
  }

  double operator()(const Concat& op, Index i) const {
    size_t input = 0;
    for (; i[op.axis] >= in[input]->shape[op.axis]; ++input) i[op.axis] -= in[input]->shape[op.axis];
    return (*in[input])(i);
  }

  double operator()(const Slice& op, const Index& i) const {
    const int64_t size = in[0]->shape[op.axis];
    return x(with(i, op.axis, (sizes(op.start) + size) % size + i[op.axis] * op.step));
  }

  double operator()(const Pad& op, Index i) const {
    for (int axis = 0; axis < i.rank(); ++axis) {
      i[axis] -= sizes(op.before[axis]);
      if (i[axis] < 0 || i[axis] >= in[0]->shape[axis]) return op.value;
    }
    return x(i);
  }

  double operator()(const Permute& op, const Index& i) const {
    Index source = i;
    for (int axis = 0; axis < i.rank(); ++axis) source[op.axes[axis]] = i[axis];
    return x(source);
  }

  double operator()(const Expand& /*op*/, const Index& i) const { return x(i); }

  double operator()(const Quantize& op, const Index& i) const {
    return std::clamp<double>(std::nearbyint(x(i) / op.scale) + op.zero_point, op.min, op.max);
  }

  double operator()(const Dequantize& op, const Index& i) const {
    const int last = i.rank() - 1;
    double level = 0;
    if (op.packing == Dequantize::Packing::none) {
      level = x(i);
    } else {
      const auto byte = static_cast<int>(x(with(i, last, i[last] / 2)));
      level = ((i[last] % 2 == 0) == (op.packing == Dequantize::Packing::low_half_first) ? byte % 16 : byte / 16) - 8;
    }
    Index block = i;
    for (int axis = 0; in.size() > 1 && axis < i.rank(); ++axis) block[axis] /= shape[axis] / in[1]->shape[axis];
    return (level - op.zero_point - optional(2, block, 0)) * op.scale * optional(1, block, 1);
  }

  double operator()(const DynamicQuantize& op, const Index& i) const {
    const std::vector<double> values = op.per_row ? along(*in[0], i, {i.rank() - 1}) : in[0]->values;
    const auto low = static_cast<float>(minimum(reduce(Reduction::min, values), 0));
    const auto high = static_cast<float>(maximum(reduce(Reduction::max, values), 0));
    const float scale = std::max((high - low) / 255, op.min_scale);
    const float lowest = std::nearbyint(low / scale);
    return std::clamp(std::nearbyint(static_cast<float>(x(i)) * (1 / scale)), lowest, lowest + 255) * double{scale};
  }
};

}  // namespace

double Array::operator()(const Shape& index) const {
  int64_t offset = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    offset = offset * shape[axis] + (shape[axis] == 1 ? 0 : index[axis + index.rank() - shape.rank()]);
  }
  return values.at(offset);
}

Array generate(const Shape& shape, const std::function<double(const Shape& index)>& element) {
  Array array{shape, std::vector<double>(shape.numel())};
  Index index;
  while (index.rank() < shape.rank()) index.push_back(0);
  for (double& value : array.values) {
    value = element(index);
    for (int axis = shape.rank() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) index[axis] = 0;
  }
  return array;
}

double evaluate(const Unary& op, double x) {
  const double hardsigmoid = minimum(maximum(x + 3, 0), 6) / 6;
  switch (op.kind) {
    case UnaryKind::clamp: return minimum(maximum(x, op.a), op.b);
    case UnaryKind::abs: return std::abs(x);
    case UnaryKind::neg: return -x;
    case UnaryKind::square: return x * x;
    case UnaryKind::sqrt: return std::sqrt(x);
    case UnaryKind::rsqrt: return 1 / std::sqrt(x);
    case UnaryKind::reciprocal: return 1 / x;
    case UnaryKind::floor: return std::floor(x);
    case UnaryKind::ceil: return std::ceil(x);
    case UnaryKind::exp: return std::exp(x);
    case UnaryKind::expm1: return std::expm1(x);
    case UnaryKind::log: return std::log(x);
    case UnaryKind::log1p: return std::log1p(x);
    case UnaryKind::sin: return std::sin(x);
    case UnaryKind::cos: return std::cos(x);
    case UnaryKind::erf: return std::erf(x);
    case UnaryKind::tanh: return std::tanh(x);
    case UnaryKind::sigmoid: return 1 / (1 + std::exp(-x));
    case UnaryKind::silu: return x / (1 + std::exp(-x));
    case UnaryKind::gelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case UnaryKind::gelu_tanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case UnaryKind::hardsigmoid: return hardsigmoid;
    case UnaryKind::hardswish: return x * hardsigmoid;
    case UnaryKind::leaky_relu: return x > 0 ? x : op.a * x;
    case UnaryKind::elu: return x > 0 ? x : op.a * std::expm1(x);
    case UnaryKind::count: break;
  }
  refuse("no such function");
}

std::vector<Array> evaluate(const Graph& graph, const std::vector<Array>& inputs,
                            const std::map<std::string, Array>& weights) {
  Signature signature{{}, graph.example_sizes};
  for (const Array& input : inputs) signature.inputs.push_back(input.shape);
  const std::vector<Type> types = check(infer_types(graph, signature));
  std::vector<Array> values(graph.nodes.size());
  size_t next_input = 0;
  for (size_t id = 0; id < values.size(); ++id) {
    Element element{signature, types[id].shape};
    for (ValueId input : graph.nodes[id].inputs) {
      element.in.push_back(input == no_value ? nullptr : &values[input]);
      element.boolean_mask = input != no_value && types[input].dtype == DType::boolean;
    }
    const auto compute = [&]<class T>(const T& op) -> Array {
      if constexpr (std::is_same_v<T, Input>) {
        return inputs[next_input++];
      } else if constexpr (std::is_same_v<T, Weight>) {
        return weights.at(op.key);
      } else if constexpr (std::is_same_v<T, Recurrence>) {
        return element.whole(op);
      } else if constexpr (std::is_same_v<T, Reshape>) {
        return {element.shape, element.in[0]->values};
      } else {
        return generate(element.shape, [&](const Index& i) { return element(op, i); });
      }
    };
    values[id] = std::visit(compute, graph.nodes[id].op);
  }
  std::vector<Array> outputs;
  for (ValueId output : graph.outputs) outputs.push_back(values[output]);
  return outputs;
}

}  // namespace taper::cpu
