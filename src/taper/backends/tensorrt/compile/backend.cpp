#include "taper/backends/tensorrt/compile/backend.h"

#include "taper/backends/tensorrt/compile/builder.h"
#include "taper/backends/tensorrt/compile/limits.h"
#include "taper/backends/tensorrt/compile/profile.h"
#include "taper/onnx/format/names.h"
#include "taper/support/text.h"

namespace taper::backends {

struct TensorRtBackend::Settings {
  tensorrt::BestSizes best_sizes;
  bool builds_engines;
  bool keeps_artifacts;
  bool adds_probes;
  /// Found when the first engine is built.
  std::optional<tensorrt::Builder> builder;
};

namespace {

using partition::DelegateBlob;

SharedBytes model_of(const ir::Graph& partition, const ir::Values& outputs) {
  return serialize(write_model(partition, outputs, tensorrt::dialect()));
}

/// Adds each inner value that the source has too.
void add_probes(const ir::Graph& partition, tensorrt::Subnet& subnet, DelegateBlob& blob) {
  ir::Values outputs = partition.outputs();
  for (const ir::Node& node : partition) {
    for (const ir::Value result : node.results()) {
      if (result.origins().empty()) continue;
      outputs.push_back(result);
      subnet.probes.push_back({result.id(), result.dtype()});
    }
  }
  if (!subnet.probes.empty()) subnet.probed_model_key = blob.attach(model_of(partition, outputs));
}

DelegateBlob engine_blob(const tensorrt::Engine& engine, const ir::Graph& partition) {
  const auto& [flavour, version] = engine.maker;
  return {.backend_id = std::string(tensorrt::engine_backend_id),
          .bytes =
              write_engine_blob(engine.plan.bytes, partition.inputs().size(), partition.outputs().size(), engine.maker),
          .compile_specs = {{"target_device", "cuda:0"}},
          .notes = {fmt::format("{} {} built the engines, and they load only in that flavour and version", flavour,
                                version)}};
}

class TensorRtLowering final : public partition::Lowering {
 public:
  explicit TensorRtLowering(TensorRtBackend::Settings& settings) : settings_(settings) {}

  void add(const ir::Node& node) override { tensorrt::check_node(node); }

  DelegateBlob finish(const ir::Graph& partition) override {
    const tensorrt::Profile profile = tensorrt::profile_of(partition, settings_.best_sizes);
    const SharedBytes model = model_of(partition, partition.outputs());
    DelegateBlob blob = settings_.builds_engines ? build(model, profile, partition) : store(model, profile, partition);
    for (const auto& [input, min, best, max] : profile)
      blob.notes.push_back(
          fmt::format("profile of {}: from {} to {}, best at {}", onnx::input_name(input), min, max, best));
    if (settings_.keeps_artifacts) {
      blob.add_artifact(".onnx", model.bytes);
      if (!profile.empty()) blob.add_artifact(".profile.json", bytes_of(tensorrt::to_json(profile)));
    }
    return blob;
  }

 private:
  DelegateBlob store(const SharedBytes& model, const tensorrt::Profile& profile, const ir::Graph& partition) const {
    DelegateBlob blob{.backend_id = std::string(tensorrt::subnet_backend_id)};
    tensorrt::Subnet subnet{blob.attach(model), profile};
    if (settings_.adds_probes) add_probes(partition, subnet, blob);
    blob.bytes = write_subnet(subnet);
    return blob;
  }

  DelegateBlob build(const SharedBytes& model, const tensorrt::Profile& profile, const ir::Graph& partition) {
    if (!settings_.builder) settings_.builder.emplace();
    const tensorrt::Engine engine =
        settings_.builder->build(model.bytes, profile, partition.inputs().size(), partition.outputs().size());
    DelegateBlob blob = engine_blob(engine, partition);
    if (settings_.keeps_artifacts) {
      blob.add_artifact(".engine", engine.plan.bytes);
      blob.add_artifact(".bin", blob.bytes);
    }
    return blob;
  }

  TensorRtBackend::Settings& settings_;
};

}  // namespace

TensorRtBackend::TensorRtBackend(const Options& options)
    : settings_(new Settings{tensorrt::parse_best_sizes(options.optimal_sizes), options.build_engines,
                             !options.artifacts.empty(), options.dump_intermediate_outputs}) {
  if (options.build_engines && options.dump_intermediate_outputs)
    throw UsageError("--dump-intermediate-outputs is for a file that Taper runs, and not for --build-engines");
}

TensorRtBackend::~TensorRtBackend() = default;

void TensorRtBackend::check_options(std::span<const ir::Method> methods) const {
  tensorrt::check_best_sizes(settings_->best_sizes, methods);
}

std::unique_ptr<partition::Lowering> TensorRtBackend::start() const {
  return std::make_unique<TensorRtLowering>(*settings_);
}

}  // namespace taper::backends
