#include "taper/emit/emit.h"

#include <algorithm>
#include <numeric>

#include "taper/emit/graph_emitter.h"
#include "taper/emit/signature.h"
#include "taper/emit/state_layout.h"
#include "taper/formats/pte/writer/writer.h"
#include "taper/support/error_context.h"

namespace taper::emit {
namespace {

bool all_zero(const HostTensor& tensor) {
  const bool zero = text_of(tensor.bytes()).find_first_not_of('\0') == std::string_view::npos;
  tensor.done_reading();
  return zero;
}

draft::Delegate delegate_of(const partition::DelegateBlob& blob) {
  draft::Delegate delegate{blob.backend_id, {blob.bytes, nullptr}};
  for (const auto& [key, value] : blob.compile_specs) delegate.compile_specs.push_back({key, value});
  return delegate;
}

/// Makes one method's plan: its inputs and state, its graph, and the writing back of what the graph changed.
class MethodEmitter {
 public:
  MethodEmitter(const LoweredMethod& lowered, bool stock_runtime, const StateLayout& states, WeightPool& weights)
      : lowered_(lowered),
        method_(lowered.method),
        states_(states),
        weights_(weights),
        builder_(stock_runtime),
        emitter_(builder_, weights, lowered.delegates, ir::types_of(user_inputs())) {}

  draft::Plan emit() && {
    add_inputs();
    add_states();
    ir::Values writable;
    for (const size_t input : method_.mutated) writable.push_back(method_.graph->inputs()[input]);
    const Slots outputs = add_outputs(emitter_.emit(*method_.graph, inputs_, writable));

    draft::Plan plan = std::move(builder_).finish(states_.bytes());
    plan.name = method_.name;
    plan.outputs = outputs;
    plan.input_tree = method_.input_tree;
    plan.output_tree = method_.output_tree;
    plan.signature = signature_of(method_);
    for (const partition::DelegateBlob& blob : lowered_.delegates) plan.delegates.push_back(delegate_of(blob));
    return plan;
  }

 private:
  std::span<const ir::Value> user_inputs() const {
    return std::span(method_.graph->inputs()).first(method_.user_input_count());
  }

  void add_inputs() {
    for (const ir::Value input : user_inputs()) {
      const bool mutated = std::count(method_.mutated.begin(), method_.mutated.end(), inputs_.size()) > 0;
      // Stock applications expect inputs to be planned.
      const bool borrowed = !mutated && !builder_.for_stock_runtime();
      inputs_.push_back(within("input '" + input.name() + "'", [&] { return builder_.input(input.type(), borrowed); }));
    }
  }

  void add_states() {
    for (const ir::State& state : method_.states) {
      // Only Taper's runtime promises zeros where there is no initial value.
      const bool stored = builder_.for_stock_runtime() || !all_zero(state.initial);
      inputs_.push_back(builder_.state(method_.graph->inputs()[inputs_.size()].type(), state.name,
                                       states_.offset(state.name),
                                       stored ? std::optional(weights_.share(state.initial)) : std::nullopt));
    }
  }

  /// Returns the plan's outputs: as in stock files, the updated inputs and then the user's outputs.
  Slots add_outputs(Slots results) {
    const size_t count = method_.user_output_count();
    const ir::Types types = ir::types_of(method_.graph->outputs());
    Slots targets;
    Slots outputs;
    for (const size_t input : method_.mutated) {
      targets.push_back(inputs_[input]);
      if (input < method_.user_input_count()) outputs.push_back(inputs_[input]);
    }
    for (size_t i = 0; i < count; ++i) {
      // The stock runtime would expect the caller to bring the memory.
      const bool unplanned = builder_.for_stock_runtime() && !builder_.is_planned(results[i]);
      if (unplanned) results[i] = emitter_.copy_of(results[i], types[i]);
    }
    emitter_.assign(targets, {results.begin() + count, results.end()}, {types.begin() + count, types.end()},
                    std::span(results).first(count), types);
    outputs.insert(outputs.end(), results.begin(), results.begin() + count);
    for (const Slot output : outputs) builder_.keep(output);
    return outputs;
  }

  const LoweredMethod& lowered_;
  const ir::Method& method_;
  const StateLayout& states_;
  WeightPool& weights_;
  PlanBuilder builder_;
  GraphEmitter emitter_;
  /// One for each input of the graph.
  Slots inputs_;
};

}  // namespace

MemoryUse emit_program(std::span<const LoweredMethod> methods, const EmitOptions& options, Sink& sink) {
  const StateLayout states(methods);
  WeightPool weights;
  draft::Program program;
  MemoryUse use;
  const auto add_named = [&](const partition::NamedWeight& weight) {
    program.named_data.push_back({weight.key, weights.share(weight.tensor)});
  };
  for (const LoweredMethod& lowered : methods) {
    const draft::Plan& plan =
        program.plans.emplace_back(MethodEmitter(lowered, options.stock_runtime, states, weights).emit());
    const int64_t planned = std::accumulate(plan.memory_sizes.begin(), plan.memory_sizes.end(), int64_t{0});
    use.arena_bytes = std::max(use.arena_bytes, static_cast<uint64_t>(planned));
    for (const partition::DelegateBlob& blob : lowered.delegates) {
      std::for_each(blob.weights.begin(), blob.weights.end(), add_named);
    }
  }
  std::for_each(options.attachments.begin(), options.attachments.end(), add_named);
  use.weights_bytes = pte::write_program(program, sink);
  for (const partition::NamedWeight& attachment : options.attachments)
    use.weights_bytes -= attachment.tensor.bytes().size();
  return use;
}

}  // namespace taper::emit
