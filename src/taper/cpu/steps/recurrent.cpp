// The steps of a recurrent layer. The weights are packed once, and each step is one product and the gates' arithmetic.
#include <cmath>

#include "taper/cpu/steps/copy.h"
#include "taper/cpu/steps/panels.h"
#include "taper/cpu/steps/steps.h"

namespace taper::cpu {
namespace {

/// Arithmetic on blocks of one extent.
struct BlockMath {
  const Kernels& kernels;
  Extent extent;

  void operator()(UnaryKind kind, Target x, Target result) const {
    kernels.unary(kind, 0, INFINITY, extent, {x.data, x.stride}, result);
  }
  void operator()(BinaryKind kind, Target x, Target y, Target result) const {
    kernels.binary(kind, extent, {x.data, x.stride, 1}, {y.data, y.stride, 1}, result);
  }
};

class RecurrentStep {
 public:
  RecurrentStep(const Recurrence& op, const Job& job)
      : op_(op),
        gates_(with_dense_rows(job.planner, job.inputs[0])),
        weights_(pack(job.planner, job.inputs[1])),
        bias_(dense(job.planner, job.optional_input(2)).start),
        first_hidden_(dense(job.planner, job.inputs[3]).start),
        steps_(gates_.shape[0]),
        batch_(gates_.shape[1]),
        width_(gates_.shape[2] / Recurrence::gate_count(op.kind)),
        outputs_(job.inputs[3].shape[1]),
        sums_(job.planner.allocate({batch_, gates_.shape[2]}).start),
        result_(job.planner.allocate(job.shape)) {
    if (const View cell = job.optional_input(4)) {
      const View last_cell = result_.sliced(0, steps_ * batch_ * outputs_, batch_ * width_);
      copy(job.planner, cell, *last_cell.reshaped(cell.shape));
      cell_ = last_cell.start;
    }
    if (job.optional_input(5)) projection_ = pack(job.planner, job.inputs[5]);
  }

  const View& result() const { return result_; }
  uint64_t flops() const { return uint64_t{2} * gates_.shape.numel() * outputs_; }

  void operator()(const Frame& frame) const {
    const Target sums{frame.at(sums_), gates_.shape[2]};
    const Split tasks = split_work(batch_, 4 * gates_.shape[2]);
    Target previous{frame.at(first_hidden_), outputs_};
    for (int64_t i = 0; i < steps_; ++i) {
      const int64_t step = op_.reverse ? steps_ - 1 - i : i;
      const Target input{frame.at(gates_.start) + step * gates_.strides[0], gates_.strides[1]};
      const Target hidden{frame.at(result_.start) + step * batch_ * outputs_, outputs_};
      times(frame, previous, weights_, bias_, sums);
      frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
        const auto part = [&](Target x) { return Target{x.data + tasks[task].begin * x.stride, x.stride}; };
        const BlockMath math{frame.kernels, {tasks[task].size(), width_}};
        if (op_.kind == Recurrence::Kind::lstm) {
          lstm(math, part(input), part(sums), part({frame.at(cell_), width_}), part(projection_ ? sums : hidden));
        } else if (op_.kind == Recurrence::Kind::gru) {
          gru(math, part(input), part(sums), part(previous), part(hidden));
        } else {
          math(BinaryKind::add, part(input), part(sums), part(hidden));
          math(op_.kind == Recurrence::Kind::tanh ? UnaryKind::tanh : UnaryKind::clamp, part(hidden), part(hidden));
        }
      });
      if (projection_) times(frame, sums, *projection_, {}, hidden);
      previous = hidden;
    }
  }

 private:
  static Panels pack(Planner& planner, const View& weight) {
    return pack_panels(planner, weight.broadcast_to({1, weight.shape[0], weight.shape[1]}));
  }

  void times(const Frame& frame, Target x, const Panels& weights, Ref bias, Target result) const {
    const PanelLayout& layout = weights.layout;
    const Split tasks = split_work(layout.count(), batch_ * layout.widest() * layout.depth() / 2);
    frame.parallel(tasks.parts, [&](int64_t task, Scratch /*scratch*/) {
      const int64_t column = layout.columns(tasks[task]).begin;
      const GemmArgs args{.extent = {batch_, 0},
                          .a = {x.data, x.stride},
                          .panel = frame.at(weights.start),
                          .c = {result.data + column, result.stride},
                          .bias = frame.element(bias, column)};
      multiply(frame.kernels.gemm, args, layout, tasks[task], tasks[task].end);
    });
  }

  Target gate(Target gates, int index) const { return {gates.data + index * width_, gates.stride}; }

  /// Adds the input to one gate's sums and applies its function.
  Target activated(const BlockMath& math, UnaryKind kind, Target input, Target sums, int index) const {
    math(BinaryKind::add, gate(input, index), gate(sums, index), gate(sums, index));
    math(kind, gate(sums, index), gate(sums, index));
    return gate(sums, index);
  }

  void lstm(const BlockMath& math, Target input, Target sums, Target cell, Target hidden) const {
    const Target in = activated(math, UnaryKind::sigmoid, input, sums, 0);
    const Target forget = activated(math, UnaryKind::sigmoid, input, sums, 1);
    const Target candidate = activated(math, UnaryKind::tanh, input, sums, 2);
    const Target out = activated(math, UnaryKind::sigmoid, input, sums, 3);
    math(BinaryKind::mul, forget, cell, cell);
    math(BinaryKind::mul, in, candidate, candidate);
    math(BinaryKind::add, cell, candidate, cell);
    math(UnaryKind::tanh, cell, hidden);
    math(BinaryKind::mul, out, hidden, hidden);
  }

  void gru(const BlockMath& math, Target input, Target sums, Target previous, Target hidden) const {
    const Target reset = activated(math, UnaryKind::sigmoid, input, sums, 0);
    const Target update = activated(math, UnaryKind::sigmoid, input, sums, 1);
    math(BinaryKind::mul, reset, gate(sums, 2), gate(sums, 2));
    const Target candidate = activated(math, UnaryKind::tanh, input, sums, 2);
    math(BinaryKind::sub, previous, candidate, hidden);
    math(BinaryKind::mul, update, hidden, hidden);
    math(BinaryKind::add, candidate, hidden, hidden);
  }

  Recurrence op_;
  View gates_;
  Panels weights_;
  Ref bias_;
  Ref first_hidden_;
  int64_t steps_;
  int64_t batch_;
  /// Of one gate.
  int64_t width_;
  /// Of the hidden state.
  int64_t outputs_;
  Ref sums_;
  View result_;
  Ref cell_;
  std::optional<Panels> projection_;
};

}  // namespace

View lower(const Recurrence& op, const Job& job) { return add_work(job.planner, "recurrence", RecurrentStep(op, job)); }

}  // namespace taper::cpu
