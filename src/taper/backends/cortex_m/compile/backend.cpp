#include "taper/backends/cortex_m/compile/backend.h"

#include "taper/backends/cortex_m/compile/translation.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/reduction.h"

namespace taper::backends::cortex_m {
namespace {

class Lowering final : public partition::Lowering {
 public:
  void add(const ir::Node& node) override { Translation().translate(node); }

  partition::DelegateBlob finish(const ir::Graph& partition) override {
    Translation whole;
    for (const ir::Value input : partition.inputs()) whole.stored(input);
    for (const ir::Node& node : partition) whole.translate(node);
    return std::move(whole).finish(partition.outputs());
  }
};

class Backend final : public partition::Backend {
 public:
  std::string_view name() const override { return "cortex-m"; }
  std::unique_ptr<partition::Lowering> start() const override { return std::make_unique<Lowering>(); }
};

}  // namespace

std::shared_ptr<const partition::Backend> backend() { return std::make_shared<Backend>(); }

quantize::Constraints quantization_constraints() {
  using Range = quantize::Rule::Range;
  quantize::Constraints constraints{
      .schemes = {quantize::Scheme::int8}, .integers_only = true, .spares_wide_ranges = true};
  constraints.rules.insert(
      constraints.rules.end(),
      {{&ops::softmax, Range::fixed, {0, 1}}, {&ops::amax, Range::shared}, {&ops::sum}, {&ops::neg}, {&ops::abs}});
  return constraints;
}

}  // namespace taper::backends::cortex_m
