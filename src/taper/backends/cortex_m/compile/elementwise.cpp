// Arithmetic, activations and softmax.

#include <cmath>

#include "taper/backends/cortex_m/compile/translation.h"
#include "taper/ir/builder.h"
#include "taper/ops/core/activation.h"
#include "taper/reference/interpreter.h"

namespace taper::backends::cortex_m {
namespace {

using To = Translation;

/// The node's operator, with all its other arguments, on other elements.
HostTensor applied(const ir::Node& node, const HostTensor& reals) {
  ir::Graph graph;
  const ir::Value input = graph.add_input({DType::f32, {reals.numel()}});
  ir::Arguments arguments = node.arguments();
  arguments.front() = input;
  ir::Builder builder(graph);
  const ir::Values results = builder.add(node.op(), std::move(arguments), {input.type()});
  builder.append();
  graph.set_outputs(results);
  return reference::interpret(graph, {reals}).front();
}

View tabulated(To& to, const ir::Node& node) {
  return to.looked_up(node.inputs().front(), [&](const HostTensor& reals) { return applied(node, reals); });
}

View combine(To& to, KernelId kernel, const Operand& a, const Operand& b, std::array<int32_t, 2> weights, double unit) {
  const Sizes& shape = to.result_shape();
  const View& larger = a.integers.count() >= b.integers.count() ? a.integers : b.integers;
  const Order order = larger.shape == shape ? larger.order() : row_major(std::ssize(shape));
  const auto spread = [&](const View& x) {
    Sizes own(shape.size() - x.shape.size(), 1);
    own.insert(own.end(), x.shape.begin(), x.shape.end());
    return to.arranged(x.expanded(own), order).expanded(shape);
  };
  const View left = spread(a.integers), right = spread(b.integers);
  const Binary parameters{loops_over(View::dense(0, shape, order), {left, right}),
                          {a.grid.zero_point, b.grid.zero_point},
                          weights,
                          to.rescale_from(unit),
                          to.limits()};
  return to.compute(kernel, data_of(parameters), {left, right}, order);
}

/// With a number that was left in float, the operator is a function of its other operand.
std::optional<View> with_number(To& to, const ops::Binary& args, float (*function)(float, float)) {
  for (const ir::Value number : {args.a, args.b}) {
    const ir::Value other = number == args.a ? args.b : args.a;
    if (number.constant() == nullptr || number.numel() != 1 || number.rank() > other.rank()) continue;
    return to.looked_up(other, [&](const HostTensor& reals) {
      HostTensor results = HostTensor::allocate(DType::f32, reals.shape());
      for (int64_t i = 0; i < reals.numel(); ++i) {
        const auto x = reals.at<float>(i), y = number.constant()->at<float>(0);
        results.mutable_data<float>()[i] = other == args.a ? function(x, y) : function(y, x);
      }
      return results;
    });
  }
  return std::nullopt;
}

/// Both operands go to one fine grid, on which their sum fits in 32 bits.
template <int sign>
View sum(To& to, const ops::Binary& args) {
  const auto& [first, second] = args;
  if (const auto result = with_number(to, args, [](float x, float y) { return x + sign * y; })) return *result;
  const Operand a = to.operand(first), b = to.operand(second);
  const double unit = std::ldexp(double{std::max(a.grid.scale, b.grid.scale)}, -22);
  const auto weight = [&](const Operand& x) { return static_cast<int32_t>(std::nearbyint(x.grid.scale / unit)); };
  return combine(to, KernelId::add, a, b, {weight(a), sign * weight(b)}, unit);
}

View product(To& to, const ops::Binary& args) {
  const auto& [first, second] = args;
  if (const auto result = with_number(to, args, [](float x, float y) { return x * y; })) return *result;
  const Operand a = to.operand(first), b = to.operand(second);
  return combine(to, KernelId::multiply, a, b, {1, 1}, double{a.grid.scale} * b.grid.scale);
}

View softmax(To& to, const ops::Softmax& args) {
  const auto& [input, axis] = args;
  const auto [integers, grid] = to.operand(input);
  require(integers.rank() > 0, "the Cortex-M kernel takes no softmax of a number");
  const double steps = std::nearbyint(std::ldexp(1 / to.result_scale(), Softmax::fraction_bits));
  require(steps >= 1 << Softmax::fraction_bits && steps <= INT32_MAX, "no softmax can have the scale {}",
          to.result_scale());
  const int64_t size = integers.shape[axis];
  Softmax parameters{narrow(integers.count() / size), narrow(size), static_cast<int32_t>(steps), to.limits()};
  for (int distance = 0; distance < std::ssize(parameters.exponentials); ++distance)
    parameters.exponentials[distance] =
        static_cast<uint32_t>(std::nearbyint(0x1p30 * std::exp(-distance * double{grid.scale})));
  const Order order = partition::ending_with(integers.order(), {axis});
  return to.compute(KernelId::softmax, data_of(parameters), {to.arranged(integers, order)}, order);
}

}  // namespace

std::vector<Rule> elementwise_rules() {
  std::vector<Rule> rules = {
      rule(ops::add, sum<1>), rule(ops::sub, sum<-1>), rule(ops::mul, product), rule(ops::softmax, softmax),
      rule(ops::quantize_per_tensor, [](To& to, const ops::PerTensor& args) { return to.like_result(args.input); })};
  for (const ir::Operator* op : std::initializer_list<const ir::Operator*>{
           &ops::relu, &ops::clamp,       &ops::leaky_relu, &ops::elu, &ops::gelu, &ops::sigmoid, &ops::tanh,
           &ops::silu, &ops::hardsigmoid, &ops::hardswish,  &ops::neg, &ops::abs,  &ops::exp,     &ops::log,
           &ops::sqrt, &ops::rsqrt,       &ops::reciprocal, &ops::erf, &ops::sin,  &ops::cos}) {
    rules.push_back({op, tabulated});
  }
  return rules;
}

}  // namespace taper::backends::cortex_m
