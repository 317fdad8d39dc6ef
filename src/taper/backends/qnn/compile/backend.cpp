#include "taper/backends/qnn/compile/backend.h"

#include <algorithm>

#include "taper/backends/qnn/compile/activations.h"
#include "taper/backends/qnn/compile/compiler.h"
#include "taper/backends/qnn/compile/limits.h"
#include "taper/backends/qnn/format/blob.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/ops/core/quantization.h"
#include "taper/options/settings.h"
#include "taper/partition/clusters.h"
#include "taper/support/text.h"

namespace taper::backends {
namespace {

using partition::DelegateBlob;

constexpr const char* default_performance_mode = "burst";

const qnn::Chip& chip_named(const std::string& name) {
  if (const qnn::Chip* chip = qnn::find_chip(name)) return *chip;
  std::vector<std::string> names;
  for (const qnn::Chip& chip : qnn::chips()) names.emplace_back(chip.name);
  if (name.empty()) options::misuse("--target qnn needs --soc-model, which is one of {}", join(names));
  options::misuse("--soc-model: there is no chip '{}' (there are {}){}", name, join(names), did_you_mean(name, names));
}

/// Adds to `outputs` every value that can be one. The floats inside a quantized operator never exist.
std::vector<qnn::Probe> add_probes(const ir::Graph& partition, ir::Values& outputs) {
  std::vector<qnn::Probe> probes;
  for (const partition::Cluster& cluster : partition::find_clusters(partition)) {
    for (const ir::Value value : cluster.back()->results()) {
      const auto place = static_cast<uint32_t>(std::ranges::find(outputs, value) - outputs.begin());
      if (place == outputs.size()) outputs.push_back(value);
      probes.push_back({value.id(), place, value.dtype(), static_shape(value.shape())});
    }
  }
  return probes;
}

class QnnLowering final : public partition::Lowering {
 public:
  QnnLowering(const Options& options, const qnn::Chip& chip, qnn::Reasons& refused)
      : options_(options), chip_(chip), refused_(refused) {}

  void add(const ir::Node& node) override {
    if (const auto found = refused_.find(node.id()); found != refused_.end())
      throw partition::NodesRefused(found->second, {node.id()});
    qnn::check_node(node);
    only_converts_ &= ops::is_quantize(node.op()) || ops::is_dequantize(node.op());
  }

  DelegateBlob finish(const ir::Graph& partition) override {
    if (only_converts_) throw partition::NodesRefused("Qualcomm's provider takes no partition that only converts");
    const std::string& mode = options_.htp_performance_mode;
    qnn::Blob blob{&chip_, mode.empty() ? default_performance_mode : mode, options_.shared_buffer};
    blob.model_key = add_model(partition, partition.outputs(), !options_.artifacts.empty());
    if (options_.dump_intermediate_outputs) {
      ir::Values outputs = partition.outputs();
      blob.probes = add_probes(partition, outputs);
      blob.probed_model_key =
          outputs.size() == partition.outputs().size() ? blob.model_key : add_model(partition, outputs, false);
    }
    result_.bytes = write_blob(blob);
    result_.notes = {fmt::format("for {} (HTP V{}), compiled {}", chip_.name, chip_.architecture,
                                 options_.online_prepare ? "again when it loads" : "ahead of time")};
    return std::move(result_);
  }

 private:
  /// Returns its key. A model for the device to prepare is compiled here too, since only that shows what is refused.
  std::string add_model(const ir::Graph& partition, const ir::Values& outputs, bool keeps_artifacts) {
    onnx::Model model = write_model(partition, outputs, qnn::dialect());
    qnn::quantize_before_activations(model);
    const SharedBytes source = serialize(model);
    const qnn::Compiled compiled = qnn::compile(source.bytes, chip_, options_.profile_level == "optrace", refused_);
    if (keeps_artifacts) {
      result_.add_artifact(".onnx", source.bytes);
      if (!options_.online_prepare) result_.add_artifact(".bin", compiled.context_binary);
      if (!compiled.schematic.bytes.empty()) result_.add_artifact(".schematic.bin", compiled.schematic.bytes);
    }
    return result_.attach(options_.online_prepare ? source : compiled.model);
  }

  const Options& options_;
  const qnn::Chip& chip_;
  qnn::Reasons& refused_;
  bool only_converts_ = true;
  DelegateBlob result_{.backend_id = std::string(qnn::backend_id)};
};

}  // namespace

QnnBackend::QnnBackend(const Options& options) : options_(options), chip_(chip_named(options.soc_model)) {
  options::choice_of("htp_performance_mode", options);  // The provider would only warn of an unknown one.
}

std::unique_ptr<partition::Lowering> QnnBackend::start() const {
  return std::make_unique<QnnLowering>(options_, chip_, refused_);
}

}  // namespace taper::backends
