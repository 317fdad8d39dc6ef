#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "taper/cpu/steps/encoded.h"

namespace taper::cpu {

/// An elementwise node as a function of the value that flows through a chain.
struct Pointwise {
  std::variant<Unary, Binary> op;
  /// Whether that value is a Binary's second input.
  bool other_first = false;

  /// `other` is a Binary's other input. A Unary's `value` has a column stride of 1.
  void apply(const Kernels& kernels, Extent extent, Operand value, Operand other, Target output) const;
};

struct Fused {
  Pointwise function;
  Encoded other;
};

/// A node to lower, with the nodes that were fused behind it. Its types have been checked, and its result is not empty.
struct Job {
  Planner& planner;
  const Signature& signature;
  const Shape& shape;
  /// Whether the result is an output of the graph, and so has to become row-major.
  bool is_output;
  /// Plain, unless the operator has a kernel for their encoding.
  std::vector<Encoded> inputs;
  std::vector<Fused> tail;
  /// To bytes, after the tail. An operator that does not apply it gives float32.
  std::optional<Quantize> quantize;

  View optional_input(size_t index) const { return index < inputs.size() ? View(inputs[index]) : View(); }
};

// Each adds the steps of one operator, and returns where its result will be, in whatever layout suits it.
View lower(const Unary& op, const Job& job);
View lower(const Binary& op, const Job& job);
View lower(const Conv& op, const Job& job);
View lower(const TransposedConv& op, const Job& job);
View lower(const Linear& op, const Job& job);
View lower(const MatMul& op, const Job& job);
View lower(const Pool& op, const Job& job);
View lower(const AdaptivePool& op, const Job& job);
View lower(const Resize& op, const Job& job);
View lower(const Reduce& op, const Job& job);
View lower(const Norm& op, const Job& job);
View lower(const Softmax& op, const Job& job);
View lower(const Attention& op, const Job& job);
View lower(const Embedding& op, const Job& job);
View lower(const IndexSelect& op, const Job& job);
View lower(const Recurrence& op, const Job& job);
View lower(const Concat& op, const Job& job);
View lower(const Slice& op, const Job& job);
View lower(const Pad& op, const Job& job);
View lower(const Reshape& op, const Job& job);
View lower(const Permute& op, const Job& job);
View lower(const Expand& op, const Job& job);

/// `start` and the chain's other inputs are plain or bytes, and broadcast to `shape`. `quantize` gives bytes.
View apply_chain(Planner& planner, const Shape& shape, const Encoded& start, std::span<const Fused> chain,
                 const std::optional<Quantize>& quantize);

/// Adds a step that knows its own `flops` and `result`, and returns that.
template <class Work>
View add_work(Planner& planner, std::string_view kernel, Work work) {
  const View result = work.result();
  const uint64_t flops = work.flops();
  planner.add_step(kernel, flops, std::move(work));
  return result;
}

/// Shares out `items` that each touch about `elements` elements, in tasks that are worth handing to another thread.
inline Split split_work(int64_t items, int64_t elements) {
  constexpr int64_t task_elements = 16384;
  return Split::at_most(items, divide_up(task_elements, elements > 0 ? elements : 1));
}

}  // namespace taper::cpu
