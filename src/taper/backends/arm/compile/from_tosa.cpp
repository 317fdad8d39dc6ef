#include "taper/backends/arm/compile/from_tosa.h"

#include "taper/backends/arm/lowering/translation.h"
#include "taper/backends/arm/tosa/file.h"
#include "taper/support/text.h"

namespace taper::backends::arm {

class FromTosa::Lowering final : public partition::Lowering {
 public:
  explicit Lowering(const FromTosa& backend) : backend_(backend) {}

  void add(const ir::Node& node) override { backend_.require_runs(try_translation(node, backend_.profile_)); }

  partition::DelegateBlob finish(const ir::Graph& partition) override {
    const tosa::Graph graph = translate_partition(partition, backend_.profile_);
    return backend_.package(graph, serialize(graph));
  }

 private:
  const FromTosa& backend_;
};

std::unique_ptr<partition::Lowering> FromTosa::start() const { return std::make_unique<Lowering>(*this); }

void FromTosa::admit(const ir::Graph& graph) const {
  for (const ir::Value input : graph.inputs()) {
    require(profile_.dynamic_sizes || is_static(input.shape()),
            "{} has no dynamic sizes, and the input '{}' is {}; export the model without dynamic_shapes, once for each "
            "size",
            profile_.name, input.name(), input.type());
  }
}

std::vector<std::byte> FromTosa::trivial_file() {
  const ir::Dims shape{1, 1, 1, 16};
  tosa::Builder builder({}, tosa::Builder::Mode::real);
  const tosa::Id input = builder.input(tosa::Element::i8, shape);
  const tosa::Id output = builder.add(tosa::Op::clamp, {input}, tosa::Element::i8, shape, {.min = 0, .max = 1});
  return serialize(std::move(builder).finish({output}));
}

}  // namespace taper::backends::arm
