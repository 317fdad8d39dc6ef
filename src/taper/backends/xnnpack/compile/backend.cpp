#include "taper/backends/xnnpack/compile/backend.h"

#include "taper/backends/xnnpack/compile/fusion.h"
#include "taper/backends/xnnpack/compile/translation.h"
#include "taper/backends/xnnpack/format/blob.h"
#include "taper/support/error.h"

namespace taper::backends {
namespace {

constexpr size_t max_arguments = 4096;

class XnnpackLowering final : public partition::Lowering {
 public:
  void add(const ir::Node& node) override { xnnpack::Translation(xnnpack::Builder::Mode::trial).translate(node); }

  // Only now is the order of the inputs known.
  partition::DelegateBlob finish(const ir::Graph& partition) override {
    xnnpack::Translation whole(xnnpack::Builder::Mode::real);
    for (const ir::Value input : partition.inputs()) whole.stored(input);
    for (const ir::Node& node : partition) whole.translate(node);
    xnnpack::Graph graph = std::move(whole).finish(partition.outputs());
    const size_t arguments = graph.inputs.size() + graph.outputs.size();
    require(arguments <= max_arguments, "ExecuTorch takes up to {} inputs and outputs in one XNNPACK delegate, not {}",
            max_arguments, arguments);
    xnnpack::fuse(graph);

    partition::DelegateBlob blob{.backend_id = std::string(xnnpack::backend_id)};
    blob.bytes = write_blob(graph, [&](const SharedBytes& data) { return blob.attach(data); });
    return blob;
  }
};

}  // namespace

std::unique_ptr<partition::Lowering> XnnpackBackend::start() const { return std::make_unique<XnnpackLowering>(); }

}  // namespace taper::backends
