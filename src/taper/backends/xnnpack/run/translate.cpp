#include "taper/backends/xnnpack/run/translate.h"

#include <algorithm>

#include "taper/backends/xnnpack/run/operands.h"

namespace taper::backends::xnnpack {
namespace {

using cpu::BinaryKind;
using cpu::Reduction;
using cpu::UnaryKind;
using cpu::ValueId;

/// XNNPACK's [N, H, W, C] among the engine's [N, C, H, W].
Axes image_axes() { return {0, 2, 3, 1}; }

cpu::Pair wide(const Pair& pair) { return {pair[0], pair[1]}; }

cpu::Sliding sliding_of(const Window& window) {
  return {wide(window.stride), wide(window.dilation), wide(window.pad_before), wide(window.pad_after)};
}

/// The flags whose meaning is known for an operator. ExecuTorch sets `flag_keep_axes` on some that ignore it.
uint32_t known_flags(Op op) {
  if (op == Op::fully_connected || op == Op::matrix_multiply) return flag_transposed;
  return op == Op::resize_bilinear ? flag_align_corners : flag_keep_axes;
}

/// Translates one node. It checks only what it relies on itself.
class NodeTranslator {
 public:
  NodeTranslator(Operands& to, const Node& node) : to_(to), node_(node), x_(node.inputs.front()) {}

  Status run() {
    TAPER_CHECK((node_.flags & ~known_flags(node_.op)) == 0, unsupported, "its flags, ", node_.flags, ", are unknown");
    for (const Id input : node_.inputs) {
      if (input != no_id) TAPER_TRY(to_.check_defined(input));
    }
    to_.set_debug_id(node_.debug_id);
    if (node_.op == Op::transpose) return to_.define_transposed(node_.output, x_, node_.list);
    if (node_.op == Op::reshape) return to_.define_reshaped(node_.output, x_, node_.list);
    TAPER_ASSIGN(Placed result, compute());
    TAPER_CHECK(node_.low <= node_.high, invalid_program, "its bounds are not a range");
    if (node_.has_bounds()) result.id = to_.add(cpu::Unary{UnaryKind::clamp, node_.low, node_.high}, {result.id});
    return to_.define(node_.output, result);
  }

 private:
  Result<Placed> compute() {
    switch (node_.op) {
      case Op::clamp:
      case Op::convert:
      case Op::copy: return operand();
      case Op::abs: return unary(UnaryKind::abs);
      case Op::negate: return unary(UnaryKind::neg);
      case Op::square: return unary(UnaryKind::square);
      case Op::square_root: return unary(UnaryKind::sqrt);
      case Op::reciprocal_square_root: return unary(UnaryKind::rsqrt);
      case Op::floor: return unary(UnaryKind::floor);
      case Op::ceiling: return unary(UnaryKind::ceil);
      case Op::exp: return unary(UnaryKind::exp);
      case Op::log: return unary(UnaryKind::log);
      case Op::sin: return unary(UnaryKind::sin);
      case Op::cos: return unary(UnaryKind::cos);
      case Op::tanh: return unary(UnaryKind::tanh);
      case Op::sigmoid: return unary(UnaryKind::sigmoid);
      case Op::gelu: return unary(UnaryKind::gelu);
      case Op::approximate_gelu: return unary(UnaryKind::gelu_tanh);
      case Op::hardswish: return unary(UnaryKind::hardswish);
      case Op::leaky_relu: return unary(UnaryKind::leaky_relu);
      case Op::elu: return unary(UnaryKind::elu);
      case Op::add: return binary(BinaryKind::add);
      case Op::subtract: return binary(BinaryKind::sub);
      case Op::multiply: return binary(BinaryKind::mul);
      case Op::divide: return binary(BinaryKind::div);
      case Op::minimum: return binary(BinaryKind::minimum);
      case Op::maximum: return binary(BinaryKind::maximum);
      case Op::prelu: return binary(BinaryKind::prelu);
      case Op::softmax: return softmax();
      case Op::fully_connected: return fully_connected();
      case Op::matrix_multiply: return matrix_multiply();
      case Op::attention: return attention();
      case Op::convolution:
      case Op::depthwise_convolution:
      case Op::transposed_convolution: return convolution();
      case Op::average_pooling:
      case Op::max_pooling:
      case Op::argmax_pooling: return pooling();
      case Op::global_average_pooling: return global_mean();
      case Op::resize_bilinear: return resize();
      case Op::pad: return pad();
      case Op::slice: return slice();
      default: return concatenation();
    }
  }

  Status check_rank(Id id, size_t least, size_t most = max_axes) const {
    TAPER_CHECK(to_.rank_of(id) >= least && to_.rank_of(id) <= most, invalid_program, "value ", id, " cannot have ",
                to_.rank_of(id), " axes");
    return {};
  }

  /// The first operand, as it lies.
  Placed operand() { return {to_.floats(x_, to_.axes_of(x_)), to_.axes_of(x_)}; }

  Placed apply(cpu::Op op, const Placed& x) { return {to_.add(std::move(op), {x.id}), x.axes}; }
  Placed unary(UnaryKind kind) { return apply(cpu::Unary{kind, node_.parameter}, operand()); }

  bool is_sigmoid_of(ValueId id, ValueId x) const {
    const auto* op = std::get_if<cpu::Unary>(&to_.node(id).op);
    return op != nullptr && op->kind == UnaryKind::sigmoid && to_.node(id).inputs.front() == x;
  }

  Placed binary(BinaryKind kind) {
    const Id y = node_.inputs[1];
    const size_t rank = std::max(to_.rank_of(x_), to_.rank_of(y));
    const auto can_follow = [&](Id id) {
      return to_.rank_of(id) == rank || to_.rank_of(id) == 0 || to_.value(id).data;
    };
    Axes axes = same_axes(rank);
    for (const Id id : {y, x_}) {
      if (to_.rank_of(id) == rank && to_.axes_of(id) != same_axes(rank) && can_follow(x_) && can_follow(y))
        axes = to_.axes_of(id);
    }
    const auto side = [&](Id id) {
      return axes == same_axes(rank) || to_.rank_of(id) == 0 ? to_.floats(id) : to_.floats(id, axes);
    };
    const ValueId a = side(x_), b = side(y);
    // XNNPACK has no SiLU, so files spell it out.
    if (kind == BinaryKind::mul && is_sigmoid_of(b, a)) return apply(cpu::Unary{UnaryKind::silu}, {a, axes});
    return {to_.add(cpu::Binary{kind}, {a, b}), axes};
  }

  Result<Placed> softmax() {
    TAPER_TRY(check_rank(x_, 1));
    return apply(cpu::Softmax{to_.axes_of(x_).back()}, operand());
  }

  ValueId matrix(Id id, bool is_transposed) {
    Axes axes = same_axes(to_.rank_of(id));
    if (is_transposed) std::swap(axes.end()[-1], axes.end()[-2]);
    return to_.floats(id, axes);
  }

  Result<Placed> fully_connected() {
    TAPER_TRY(check_rank(node_.inputs[1], 2, 2));
    return Placed{to_.add(cpu::Linear{},
                          {to_.floats(x_), matrix(node_.inputs[1], node_.flags != 0), to_.floats(node_.inputs[2])}),
                  same_axes(to_.rank_of(x_))};
  }

  Result<Placed> matrix_multiply() {
    const Id y = node_.inputs[1];
    TAPER_TRY(check_rank(y, 2));
    return Placed{to_.add(cpu::MatMul{}, {to_.floats(x_), matrix(y, node_.flags != 0)}),
                  same_axes(std::max(to_.rank_of(x_), to_.rank_of(y)))};
  }

  Result<Placed> attention() {
    const Id key = node_.inputs[1], value = node_.inputs[2], scale = node_.inputs[3], mask = node_.inputs[4];
    for (const Id id : {x_, key, value}) TAPER_TRY(check_rank(id, 4, 4));
    TAPER_TRY(check_rank(scale, 1, 1));
    const ValueId query = to_.add(cpu::Binary{BinaryKind::mul}, {to_.floats(x_), to_.floats(scale)});
    return Placed{to_.add(cpu::Attention{}, {query, to_.floats(key), to_.floats(value), to_.floats(mask)}),
                  same_axes(4)};
  }

  /// [groups * O, H, W, I] as [groups * I, O, H, W].
  ValueId transposed_filter(Id filter) {
    const Window& window = node_.window;
    if (window.groups == 1) return to_.floats(filter, {1, 2, 3, 0});
    const int64_t groups = window.groups, inputs = window.group_inputs, outputs = window.group_outputs;
    const int64_t height = window.size[0], width = window.size[1];
    ValueId id = to_.add(cpu::Reshape{{{groups}, {outputs}, {height}, {width}, {inputs}}}, {to_.floats(filter)});
    id = to_.add(cpu::Permute{{0, 4, 1, 2, 3}}, {id});
    return to_.add(cpu::Reshape{{{-1}, {outputs}, {height}, {width}}}, {id});
  }

  Result<Placed> convolution() {
    const Window& window = node_.window;
    const Id filter = node_.inputs[1];
    const Sizes& dims = to_.value(filter).dims;
    for (const Id id : {x_, filter}) TAPER_TRY(check_rank(id, 4, 4));
    TAPER_CHECK((dims.size() == 4 && Pair{dims[1], dims[2]} == window.size), invalid_program,
                "its window is not its filter's");
    const ValueId image = to_.floats(x_, image_axes()), bias = to_.floats(node_.inputs[2]);
    if (node_.op == Op::transposed_convolution) {
      const cpu::TransposedConv op{sliding_of(window), wide(window.extra), window.groups};
      return Placed{to_.add(op, {image, transposed_filter(filter), bias}), image_axes()};
    }
    const ValueId weight = to_.floats(filter, node_.op == Op::convolution ? image_axes() : Axes{1, 2, 3, 0});
    return Placed{to_.add(cpu::Conv{sliding_of(window), window.groups}, {image, weight, bias}), image_axes()};
  }

  Result<Placed> on_image(cpu::Op op) {
    TAPER_TRY(check_rank(x_, 4, 4));
    return apply(std::move(op), {to_.floats(x_, image_axes()), image_axes()});
  }

  /// The indices of `argmax_pooling` stay undefined. ExecuTorch delegates it only where nothing reads them.
  Result<Placed> pooling() {
    Window window = node_.window;
    if (node_.op != Op::max_pooling) window.dilation = {1, 1};
    if (node_.op == Op::argmax_pooling) window.stride = window.size;
    return on_image(cpu::Pool{node_.op == Op::average_pooling ? Reduction::mean : Reduction::max, wide(window.size),
                              sliding_of(window)});
  }

  Result<Placed> resize() {
    using Mode = cpu::Resize::Mode;
    return on_image(cpu::Resize{node_.flags != 0 ? Mode::bilinear_align_corners : Mode::bilinear,
                                {cpu::Size{node_.list[0]}, cpu::Size{node_.list[1]}}});
  }

  Result<Placed> global_mean() {
    TAPER_TRY(check_rank(x_, 3));
    const bool keep = node_.flags != 0;
    const Axes axes = keep ? to_.axes_of(x_) : same_axes(to_.rank_of(x_));
    const auto [first, second] = std::minmax(axes.end()[-3], axes.end()[-2]);
    return Placed{to_.add(cpu::Reduce{Reduction::mean, {first, second}, keep}, {to_.floats(x_, axes)}),
                  keep ? axes : same_axes(axes.size() - 2)};
  }

  Status check_lists() const {
    TAPER_CHECK(node_.list.size() == to_.rank_of(x_) && node_.second_list.size() == to_.rank_of(x_), invalid_program,
                "expected one entry for each of ", to_.rank_of(x_), " axes");
    return {};
  }

  Result<Placed> pad() {
    TAPER_TRY(check_lists());
    const Placed x = operand();
    cpu::Pad op{std::vector<cpu::Size>(x.axes.size()), std::vector<cpu::Size>(x.axes.size()), node_.parameter};
    for (size_t i = 0; i < x.axes.size(); ++i) {
      op.before[x.axes[i]] = {node_.list[i]};
      op.after[x.axes[i]] = {node_.second_list[i]};
    }
    return apply(op, x);
  }

  /// A slice that reaches the end of an axis as the file declares it does so for every size.
  Result<Placed> slice() {
    TAPER_TRY(check_lists());
    Placed x = operand();
    const Sizes& declared = to_.value(x_).dims;
    TAPER_TRY(check_rank(x_, declared.size(), declared.size()));
    for (size_t i = 0; i < x.axes.size(); ++i) {
      const int64_t start = node_.list[i], length = node_.second_list[i];
      const bool to_the_end = start + length == 0 || start + length >= declared[i];
      if (start > 0 || !to_the_end) x = apply(cpu::Slice{x.axes[i], {start}, {to_the_end ? -1 : length}}, x);
    }
    return x;
  }

  Result<Placed> concatenation() {
    const Axes axes = to_.axes_of(x_);
    TAPER_CHECK(node_.list[0] < axes.size(), invalid_program, "there is no axis ", node_.list[0]);
    std::vector<ValueId> parts;
    for (const Id input : node_.inputs) {
      TAPER_TRY(check_rank(input, axes.size(), axes.size()));
      parts.push_back(to_.floats(input, axes));
    }
    return Placed{to_.add(cpu::Concat{axes[node_.list[0]]}, parts), axes};
  }

  Operands& to_;
  const Node& node_;
  Id x_;
};

}  // namespace

Status check_arguments(EValue::List args, size_t count) {
  const auto is_tensor = [](const EValue* arg) { return arg->kind() == EValue::Kind::tensor; };
  TAPER_CHECK(args.size() == count && std::all_of(args.begin(), args.end(), is_tensor), invalid_program,
              "expected a call with ", count, " tensors");
  return {};
}

Result<Translated> translate(const Graph& graph, EValue::List args) {
  TAPER_TRY(check_arguments(args, graph.inputs.size() + graph.outputs.size()));
  Operands operands(graph);
  for (size_t i = 0; i < graph.inputs.size(); ++i) TAPER_TRY(operands.add_input(graph.inputs[i], args[i]->tensor()));
  for (const Node& node : graph.nodes) {
    if (const Status status = NodeTranslator(operands, node).run(); !status.ok())
      return status.within({"node ", &node - graph.nodes.data(), " (", wire::EnumNameOp(node.op), ")"});
  }
  for (const Id output : graph.outputs) {
    TAPER_CHECK(graph.values[output].encoding.type != Datatype::int32, unsupported,
                "the CPU engine does not compute the indices of argmax pooling");
    TAPER_TRY(operands.check_defined(output));
  }
  return std::move(operands).finish(graph.outputs);
}

}  // namespace taper::backends::xnnpack
