#include "taper/emit/signature.h"

#include <algorithm>

#include "taper/emit/size_lowering.h"
#include "taper/ir/sizes/bindings.h"

namespace taper::emit {
namespace {

using pte::draft::Signature;

class Terms final : public SizeLowering {
 public:
  Terms(const ir::Types& inputs, std::vector<Signature::Term>& terms) : SizeLowering(inputs), terms_(terms) {}

 private:
  Step constant(int64_t value) override { return add({.kind = Operation::constant, .value = value}); }
  Step input_size(size_t input, size_t axis) override {
    return add({Operation::input, static_cast<int32_t>(input), static_cast<int32_t>(axis)});
  }
  Step scaled(Step a, double scale) override { return add({.kind = Operation::scaled, .left = a, .scale = scale}); }
  Step combine(Operation operation, Step a, Step b) override { return add({operation, a, b}); }

  Step add(const Signature::Term& term) {
    terms_.push_back(term);
    return static_cast<Step>(terms_.size() - 1);
  }

  std::vector<Signature::Term>& terms_;
};

Signature::Port port_of(std::string name, const ir::Type& type) {
  Signature::Port port{std::move(name)};
  for (const ir::Dim& dim : type.shape) {
    const ir::Range range = dim.range();
    const int64_t min = std::max<int64_t>(range.min, 0);
    port.extents.push_back({to_string(dim), min, range.max, ir::example_value(dim).value_or(min)});
  }
  return port;
}

}  // namespace

Signature signature_of(const ir::Method& method) {
  const auto inputs = std::span(method.graph->inputs()).first(method.user_input_count());
  Signature signature{.leaves = method.leaves};
  Terms terms(ir::types_of(inputs), signature.terms);
  for (size_t input = 0; input < inputs.size(); ++input) {
    Signature::Port port = port_of(inputs[input].name(), inputs[input].type());
    if (port.name.empty()) port.name = "input_" + std::to_string(input);
    for (size_t axis = 0; axis < port.extents.size(); ++axis) {
      const ir::Dim& dim = inputs[input].shape()[axis];
      if (!dim.is_static() && !terms.is_read_from(dim, input, axis)) port.extents[axis].equals = terms.lower(dim);
    }
    signature.inputs.push_back(std::move(port));
  }
  const ir::Values outputs = method.graph->outputs();
  for (const ir::Value output : std::span(outputs).first(method.user_output_count())) {
    signature.outputs.push_back(port_of({}, output.type()));
  }
  for (const ir::Guard& guard : method.guards) signature.guards.push_back({terms.lower(guard.holds), guard.text});
  return signature;
}

}  // namespace taper::emit
