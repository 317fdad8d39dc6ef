#include "taper/backends/neutron/compile/backend.h"

#include <unordered_set>

#include "taper/backends/neutron/compile/nxp_compiler.h"
#include "taper/backends/neutron/compile/translation.h"
#include "taper/backends/neutron/payload/payload.h"
#include "taper/ir/walk.h"
#include "taper/ops/core/movement.h"

namespace taper::backends {
namespace neutron {
namespace {

using ir::Node;
using NodeSet = std::unordered_set<const Node*>;

constexpr std::string_view no_compiler = "none";

/// ExecuTorch's, which its tools expect.
std::vector<std::pair<std::string, std::string>> compile_specs() {
  return {{"output_format", "tflite"},
          {"compile_flags", ""},
          {"target", std::string(chip)},
          {"intermediates_dir", "None"},
          {"operators_not_to_delegate", ""},
          {"use_neutron_for_format_conversion", "True"},
          {"fetch_constants_to_sram", "False"},
          {"dump_kernel_selection_code", "False"},
          {"use_profiling", "False"}};
}

/// NXP's compiler makes nothing of reshapes alone, so it takes them only where they lead to or from real work.
void refuse_idle_nodes(const ir::Graph& partition, std::vector<const Node*> working) {
  NodeSet reached{nullptr, &partition.exit()};
  while (!working.empty()) {
    const Node* node = working.back();
    working.pop_back();
    if (!reached.insert(node).second) continue;
    for (const ir::Value input : node->inputs()) working.push_back(input.producer());
    for (const ir::Use& use : node->result().uses()) working.push_back(use.node);
  }
  std::vector<uint32_t> idle;
  for (const Node& node : partition) {
    // A dequantize node follows its user, and may serve another one next time.
    if (!reached.contains(&node) && !ops::is_dequantize(node.op())) idle.push_back(node.id());
  }
  if (!idle.empty())
    throw partition::NodesRefused("it computes nothing, and is next to no operator that Neutron runs", idle);
}

class NeutronLowering final : public partition::Lowering {
 public:
  explicit NeutronLowering(const std::string& compiler) : compiler_(compiler) {}

  void add(const Node& node) override { Translation(Builder::Mode::trial).translate(node); }

  partition::DelegateBlob finish(const ir::Graph& partition) override {
    const TracedModel traced = translate(partition);
    std::vector<std::byte> file = tflite::write(traced.model);
    partition::DelegateBlob blob;
    if (compiler_ == no_compiler) {
      blob = {.backend_id = std::string(host_backend_id),
              .bytes = write_host_blob(file, traced.provenance),
              .notes = {"not compiled for the NPU (--neutron-compiler none): this program runs only on a host"}};
    } else {
      blob = {.backend_id = std::string(backend_id),
              .bytes = compile_payload(find_compiler(compiler_), traced.model, file),
              .compile_specs = compile_specs()};
    }
    blob.artifacts.emplace_back(".tflite", std::move(file));
    return blob;
  }

 private:
  static TracedModel translate(const ir::Graph& partition) {
    Translation whole(Builder::Mode::real);
    for (const ir::Value input : partition.inputs()) whole.add_input(input);
    std::vector<const Node*> working;
    for (const Node& node : partition) {
      const size_t before = whole.computations();
      whole.translate(node);
      if (whole.computations() > before || node.is(ops::permute)) working.push_back(&node);
    }
    refuse_idle_nodes(partition, std::move(working));
    return std::move(whole).finish(partition.outputs());
  }

  const std::string& compiler_;
};

}  // namespace
}  // namespace neutron

void NeutronBackend::admit(const ir::Graph& graph) const {
  if (compiler_ != neutron::no_compiler) neutron::find_compiler(compiler_);
  require(quantizes_ || partition::is_quantized(graph),
          "Neutron computes only on int8, and the model is in float; give --quantize int8, or an archive that PT2E "
          "has quantized");
}

std::unique_ptr<partition::Lowering> NeutronBackend::start() const {
  return std::make_unique<neutron::NeutronLowering>(compiler_);
}

}  // namespace taper::backends
