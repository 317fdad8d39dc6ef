#include "taper/runtime/method.h"

#include <cstring>

namespace taper::runtime {

using Home = ProgramTensor::Home;

Status Method::load(const pte::wire::Plan& plan, LoadContext& context) {
  plan_ = &plan;
  memory_ = &context.memory;
  TAPER_TRY(values_.load(plan, context));
  TAPER_ASSIGN(inputs_, values_.slots(pte::span_of(plan.inputs()), context));
  TAPER_ASSIGN(outputs_, values_.slots(pte::span_of(plan.outputs()), context));
  TAPER_TRY(interpreter_.load(plan, values_, context));
  TAPER_TRY(load_inputs(context));
  return values_.place_the_rest(context.memory);
}

Status Method::load_inputs(LoadContext& context) {
  // An input that is also an output may be updated, so it cannot stay in the caller's memory.
  for (const EValue* output : outputs_) {
    if (output->kind() == EValue::Kind::tensor) ProgramTensor::in(*output).is_output = true;
  }
  TAPER_ASSIGN(declared_inputs_, context.memory.array<EValue>(inputs_.size()));
  for (size_t index = 0; index < inputs_.size(); ++index) {
    declared_inputs_[index] = *inputs_[index];
    if (inputs_[index]->kind() != EValue::Kind::tensor) continue;
    ProgramTensor& tensor = ProgramTensor::in(*inputs_[index]);
    TAPER_CHECK(tensor.home != Home::constant && tensor.home != Home::view, invalid_program, "input ", index,
                " is a constant or a view");
    if (tensor.is_unplaced() && !tensor.is_output) tensor.home = Home::borrowed;
  }
  return rules_.load(declared_inputs_, context.file.signature(*plan_), context);
}

Status Method::call(std::span<const EValue> inputs, Tracer* tracer) {
  TAPER_TRY(rules_.check(inputs));
  values_.forget_views();
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (const Status status = bind(index, inputs[index]); !status.ok()) return status.within({"input ", index});
  }
  memory_->trim();
  Status status = interpreter_.run(tracer);
  if (!status.ok()) values_.reset_numbers();
  return status;
}

Status Method::bind(size_t index, const EValue& input) {
  *inputs_[index] = declared_inputs_[index];
  if (input.kind() != EValue::Kind::tensor) return {};
  ProgramTensor& tensor = ProgramTensor::in(declared_inputs_[index]);
  const Tensor& given = input.tensor();
  if (tensor.home == Home::borrowed) {
    TAPER_CHECK(reinterpret_cast<uintptr_t>(given.data()) % size_of(given.dtype()) == 0, invalid_argument,
                "its elements are not aligned for ", given.dtype());
    tensor.show(given, given.shape());
    tensor.forbid_writes();
    return {};
  }
  TAPER_TRY(tensor.resize(given.shape()));
  if (given.numel() > 0) std::memmove(tensor.data(), given.data(), given.bytes());
  return {};
}

}  // namespace taper::runtime
