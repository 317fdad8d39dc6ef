#include "taper/session/bound_method.h"

#include <algorithm>

#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::session {

BoundMethod::BoundMethod(runtime::Method& method, PlanInfo plan)
    : method_(method),
      info_(std::move(plan.method)),
      arguments_(method.declared_inputs().begin(), method.declared_inputs().end()),
      numbers_(method.outputs().size()) {
  std::vector<Port> all_inputs = std::exchange(info_.inputs, {});
  for (size_t place = 0; place < all_inputs.size(); ++place) {
    if (!all_inputs[place].is_tensor) continue;
    places_.push_back(place);
    info_.inputs.push_back(std::move(all_inputs[place]));
  }
  inputs_.resize(places_.size());
  tensors_.resize(places_.size());
  results_.outputs.resize(info_.outputs.size());
  for (size_t place : plan.updated_inputs) {
    const auto found = std::find(places_.begin(), places_.end(), place);
    require(found != places_.end(), "the file is damaged: input {} is both fixed and updated", place);
    results_.updated_inputs.push_back({.index = static_cast<size_t>(found - places_.begin())});
  }
}

std::vector<HostTensor> BoundMethod::without_fixed(const std::vector<HostTensor>& inputs) const {
  require(inputs.size() == arguments_.size(), "a test case of method '{}' has {}, and the method takes {}", info_.name,
          counted(inputs.size(), "input"), arguments_.size());
  std::vector<HostTensor> kept;
  for (size_t place : places_) kept.push_back(inputs[place]);
  return kept;
}

const Results& BoundMethod::call(std::span<const HostTensor> inputs, runtime::Tracer* tracer) {
  if (inputs.size() != places_.size()) {
    std::vector<std::string> wanted;
    for (const Port& port : info_.inputs) wanted.push_back(fmt::format("{}: {}", port.name, port.type));
    refuse("expected {} ({}), found {}", counted(wanted.size(), "input"), join(wanted), inputs.size());
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    inputs_[index] = inputs[index];
    tensors_[index] = inputs[index].view();
    arguments_[places_[index]] = EValue(&tensors_[index]);
  }
  check(method_.call(arguments_, tracer));

  size_t next = 0;
  for (UpdatedInput& updated : results_.updated_inputs) updated.value = result(next++);
  for (HostTensor& output : results_.outputs) output = result(next++);
  return results_;
}

HostTensor BoundMethod::result(size_t output) {
  const EValue& value = *method_.outputs()[output];
  const auto scalar = [&](DType dtype, auto number) {
    std::memcpy(&numbers_[output], &number, sizeof(number));
    return HostTensor(dtype, {}, &numbers_[output], nullptr);
  };
  switch (value.kind()) {
    case EValue::Kind::tensor: return {value.tensor().dtype(), value.tensor().shape(), value.tensor().data(), nullptr};
    case EValue::Kind::integer: return scalar(DType::i64, value.integer());
    case EValue::Kind::boolean: return scalar(DType::boolean, value.boolean());
    case EValue::Kind::real: return scalar(DType::f64, value.real());
    case EValue::Kind::list: refuse("output {} is a list, and only tensors and numbers can be returned", output);
    default: return {};
  }
}

}  // namespace taper::session
