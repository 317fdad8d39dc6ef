#include "taper/quantize/quantizer.h"

#include <map>

#include "taper/ir/verify.h"
#include "taper/ir/walk.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/quantization.h"
#include "taper/quantize/keep_list.h"
#include "taper/quantize/meter.h"
#include "taper/quantize/progress.h"
#include "taper/quantize/sensitivity.h"
#include "taper/quantize/static_rewriter.h"
#include "taper/quantize/weight_rewriter.h"
#include "taper/support/error_context.h"
#include "taper/support/text.h"

namespace taper::quantize {
namespace {

using ir::Node;

uint64_t weight_bytes(const ir::Graph& graph) {
  std::map<const void*, uint64_t> sizes;
  walk(graph, [&](const Node& node) {
    for (const ir::Value input : node.inputs()) {
      if (const HostTensor* weight = input.constant()) sizes[weight->data()] = weight->bytes().size();
    }
  });
  uint64_t total = 0;
  for (const auto& [address, size] : sizes) total += size;
  return total;
}

bool is_quantized(const ir::Graph& graph) {
  bool found = false;
  walk(graph, [&](const Node& node) {
    found = found || ops::is_dequantize(node.op()) || ops::is_quantized_embedding(node.op());
  });
  return found;
}

class Quantizer {
 public:
  Quantizer(const ir::Method& method, const Settings& settings)
      : method_(method),
        graph_(*method.graph),
        settings_(settings),
        weights_(graph_, settings),
        kept_(nodes_named(settings.options.keep_float, graph_)),
        summary_{method.name, settings.options.quantize} {}

  ir::Subgraph run(const pt2::SampleInputs& exported) {
    summary_.bytes_before = summary_.bytes_after = weight_bytes(graph_);
    if (is_quantized(graph_)) {
      summary_.unmeasured = "the archive has no float model";
      warn("the archive is quantized already, and keeps its own parameters; --quantize changes nothing");
      return method_.graph;
    }
    std::optional<Plan> plan;
    if (settings_.is_static()) plan.emplace(graph_, settings_.constraints, kept_);
    find_layers(plan);
    const Samples samples = find_samples(exported, plan && !plan->groups().empty());
    if (plan) {
      calibration_.emplace(method_, *plan, samples);
      summary_.calibration_samples = samples.size();
    }
    ir::Subgraph result = build(kept_);
    if (summary_.unmeasured.empty()) {
      const Meter meter(method_, samples);
      if (settings_.options.min_snr > 0) result = search(result, meter);
      summary_.measured_samples = meter.sample_count();
      summary_.outputs = meter.measure(*result, meter.sample_count());
    }
    summary_.quantized_layers = layers_.size() - summary_.kept.size();
    summary_.bytes_after = weight_bytes(*result);
    return result;
  }

  const Summary& summary() const { return summary_; }

 private:
  void warn(std::string text) { summary_.warnings.push_back(std::move(text)); }

  void find_layers(const std::optional<Plan>& plan) {
    std::map<std::string, Nodes> exceptions;
    walk(graph_, [&](const Node& node) {
      if (!node.is(ops::convolution) && !node.is(ops::linear) && !node.is(ops::embedding)) return;
      ++summary_.layers;
      if (kept_.contains(&node) || (node.is(ops::convolution) && !plan)) return;
      if (node.is(ops::embedding) && !settings_.constraints.quantizes_embeddings) return;
      if (&node.result().graph() != &graph_) {
        exceptions["stays in float, because it is inside a branch or a loop"].push_back(&node);
      } else if (node.result().dtype() != DType::f32) {
        exceptions["is not quantized, because it is not float32; export model.float()"].push_back(&node);
      } else if (!weights_.takes(node) && !(plan && plan->runs_in_integers(node))) {
        exceptions["stays in float, because its weight or its bias is not a constant"].push_back(&node);
      } else {
        layers_.push_back(&node);
        if (const std::string_view reason = weights_.reason_for_int8(Layer::of(node)->weight); !reason.empty())
          exceptions[fmt::format("has int8 weights, because {}", reason)].push_back(&node);
      }
    });
    for (const auto& [what, nodes] : exceptions)
      warn(fmt::format("{} {}{}", *nodes.front(), what,
                       nodes.size() > 1 ? fmt::format(" (and {} more)", nodes.size() - 1) : ""));
    if (layers_.empty() && (!plan || plan->groups().empty())) {
      warn(fmt::format("--quantize {} found nothing to quantize; it takes {}linear layers and embeddings",
                       summary_.scheme, plan ? "convolutions, " : ""));
    }
  }

  Samples find_samples(const pt2::SampleInputs& exported, bool calibrates) {
    const Options& options = settings_.options;
    const bool searches = options.min_snr > 0;
    if (options.no_verify && !searches) summary_.unmeasured = "--no-verify";
    if (!options.calibration.empty()) return {method_, options.calibration};
    try {
      require(exported.problem.empty(), "{}", exported.problem);
      Samples samples(method_, exported.tensors);
      if (calibrates) warn("calibrating on the archive's sample inputs alone; give real ones with --calibration DIR");
      return samples;
    } catch (const Error& error) {
      require(!calibrates && !searches, "{} needs samples; give them with --calibration DIR ({})",
              calibrates ? "--quantize " + summary_.scheme : "--min-snr", error.what());
      summary_.unmeasured = error.what();
      return {};
    }
  }

  ir::Subgraph build(const NodeSet& kept) {
    Rebuilder rebuilder(graph_);
    std::optional<StaticRewriter> integers;
    if (calibration_) integers.emplace(Plan(graph_, settings_.constraints, kept), *calibration_, settings_, rebuilder);
    for (const Node& node : graph_) {
      within(to_string(node), [&] {
        if (!kept.contains(&node) && weights_.takes(node)) return weights_.rewrite(node, rebuilder);
        return integers && integers->takes(node) ? integers->rewrite(node) : rebuilder.copy(node);
      });
    }
    return rebuilder.finish();
  }

  /// Keeps the noisiest layers in float, one at a time, until every output is good enough.
  ir::Subgraph search(ir::Subgraph graph, const Meter& meter) {
    // One sample is enough to rank the layers.
    SensitivityOrder order(layers_, [&](std::span<const Node* const> quantized) {
      NodeSet kept = kept_;
      kept.insert(layers_.begin(), layers_.end());
      for (const Node* layer : quantized) kept.erase(layer);
      return meter.worst_snr_db(*build(kept), 1);
    });
    double work = 0;
    for (const Node& node : graph_) work += multiply_adds(node);

    const Progress progress("keeping layers in float", layers_.size());
    for (double snr = meter.worst_snr_db(*graph, meter.sample_count()); snr < settings_.options.min_snr;) {
      const Node* layer = order.next();
      require(layer,
              "--min-snr: the outputs reach only {:.1f} dB with every layer in float; name other operators in "
              "--keep-float",
              snr);
      kept_.insert(layer);
      const uint64_t bytes_before = weight_bytes(*graph);
      graph = build(kept_);
      snr = meter.worst_snr_db(*graph, meter.sample_count());
      const ir::SourceNode source = layer->covers().empty() ? ir::SourceNode() : *layer->covers().front();
      summary_.kept.push_back({source.name, source.op, location_of(source),
                               static_cast<int64_t>(weight_bytes(*graph) - bytes_before),
                               work > 0 ? multiply_adds(*layer) / work : 0, snr});
      progress.show(summary_.kept.size());
    }
    return graph;
  }

  const ir::Method& method_;
  const ir::Graph& graph_;
  const Settings& settings_;
  WeightRewriter weights_;
  std::optional<Calibration> calibration_;
  NodeSet kept_;
  /// Those that are quantized, unless a search keeps them.
  Nodes layers_;
  Summary summary_;
};

}  // namespace

Summary quantize(ir::Method& method, const Settings& settings, const pt2::SampleInputs& exported) {
  Quantizer quantizer(method, settings);
  const ir::Subgraph graph = quantizer.run(exported);
  ir::verify(*graph);
  method.graph = graph;
  return quantizer.summary();
}

}  // namespace taper::quantize
