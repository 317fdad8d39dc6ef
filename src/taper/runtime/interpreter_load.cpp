#include <algorithm>
#include <initializer_list>

#include "taper/runtime/interpreter.h"

namespace taper::runtime {

namespace wire = pte::wire;
using pte::items;

/// Turns stored instructions into an interpreter's.
class Interpreter::Loader {
 public:
  Loader(Interpreter& interpreter, const wire::Plan& plan, Values& values, LoadContext& context)
      : interpreter_(interpreter), plan_(plan), values_(values), context_(context) {}

  Status load() {
    TAPER_ASSIGN(const auto* stored, pte::instructions_of(plan_));
    TAPER_ASSIGN(interpreter_.instructions_, context_.memory.array<Instruction>(stored->size()));
    TAPER_ASSIGN(interpreter_.delegates_, context_.memory.array<LoadedDelegate>(items(plan_.delegates()).size()));
    TAPER_TRY(find_kernels());
    for (uint32_t index = 0; index < stored->size(); ++index) {
      TAPER_TRY(load(*stored->Get(index), interpreter_.instructions_[index]).within({"instruction ", index}));
    }
    return interpreter_.reserve_scratch(scratch_bytes_);
  }

 private:
  Status find_kernels() {
    const auto& operators = items(plan_.operators());
    TAPER_ASSIGN(kernels_, context_.memory.array<const kernels::Kernel*>(operators.size()));
    for (uint32_t index = 0; index < operators.size(); ++index) {
      const pte::OperatorName name(*operators[index]);
      const bool is_view = name.text() == pte::view_operator;
      kernels_[index] = is_view ? nullptr : kernels::find_kernel(context_.environment.kernels, name.text());
    }
    return {};
  }

  Status load(const wire::Instruction& stored, Instruction& instruction) {
    if (const auto* call = stored.call_as_KernelCall()) return load_kernel(*call, instruction);
    if (const auto* call = stored.call_as_DelegateCall()) return load_delegate(*call, instruction);
    if (const auto* move = stored.call_as_MoveCall()) {
      return load_builtin(Kind::move, "move", {move->from(), move->to()}, instruction);
    }
    if (const auto* free = stored.call_as_FreeCall()) {
      return load_builtin(Kind::free, "free", {free->value()}, instruction);
    }
    const auto* jump = stored.call_as_JumpFalseCall();
    TAPER_CHECK(jump, unsupported, "instructions of kind ", static_cast<int>(stored.call_type()), " are not supported");
    instruction.destination = static_cast<uint32_t>(jump->destination());
    TAPER_CHECK(instruction.destination <= interpreter_.instructions_.size(), invalid_program, "the jump to ",
                jump->destination(), " leaves the method");
    return load_builtin(Kind::jump_unless, "jump", {jump->condition()}, instruction);
  }

  Status load_builtin(Kind kind, std::string_view name, std::initializer_list<int32_t> args, Instruction& instruction) {
    instruction.kind = kind;
    instruction.name = name;
    TAPER_ASSIGN(instruction.args, values_.slots(std::span(args.begin(), args.size()), context_));
    return {};
  }

  Status load_kernel(const wire::KernelCall& call, Instruction& instruction) {
    TAPER_CHECK(pte::has_index(plan_.operators(), call.op()), invalid_program, "operator ", call.op(),
                " does not exist");
    TAPER_ASSIGN(instruction.args, values_.slots(pte::span_of(call.args()), context_));
    const kernels::Kernel* kernel = kernels_[call.op()];
    if (kernel == nullptr) return load_view(instruction);
    instruction.kind = Kind::kernel;
    instruction.name = kernel->name;
    instruction.kernel = kernel;
    if (kernel->scratch_bytes) scratch_bytes_ = std::max(scratch_bytes_, kernel->scratch_bytes(instruction.args));
    return {};
  }

  static Status load_view(Instruction& instruction) {
    TAPER_CHECK(instruction.args.size() == 3 && instruction.args[2]->kind() == EValue::Kind::tensor, invalid_program,
                "a view takes a tensor, its new sizes and a tensor for the result");
    ProgramTensor& view = ProgramTensor::in(*instruction.args[2]);
    // Stock files give a view its source's place too, which the instruction overrides.
    view.home = ProgramTensor::Home::view;
    view.initial = nullptr;
    instruction.kind = Kind::view;
    instruction.name = pte::view_operator;
    instruction.view = &view;
    return {};
  }

  Status load_delegate(const wire::DelegateCall& call, Instruction& instruction) {
    TAPER_CHECK(pte::has_index(plan_.delegates(), call.delegate()), invalid_program, "delegate ", call.delegate(),
                " does not exist");
    const wire::Delegate& stored = *plan_.delegates()->Get(call.delegate());
    TAPER_ASSIGN(instruction.args, values_.slots(pte::span_of(call.args()), context_));
    TAPER_ASSIGN(const auto calls, context_.memory.array<DelegateCall>(1));
    instruction.kind = Kind::delegate;
    instruction.name = pte::text_of(stored.id());
    instruction.call = calls.data();
    LoadedDelegate& loaded = interpreter_.delegates_[call.delegate()];
    return instruction.call->load(stored, loaded, instruction.args, context_).within({instruction.name});
  }

  Interpreter& interpreter_;
  const wire::Plan& plan_;
  Values& values_;
  LoadContext& context_;
  /// By operator index. Null for the view operator.
  std::span<const kernels::Kernel*> kernels_;
  size_t scratch_bytes_ = 0;
};

Status Interpreter::load(const wire::Plan& plan, Values& values, LoadContext& context) {
  memory_ = &context.memory;
  loop_limit_ = context.environment.loop_limit;
  scratch_.allow_growth(context.memory);
  return Loader(*this, plan, values, context).load();
}

void Interpreter::unload() {
  for (const LoadedDelegate& loaded : delegates_) {
    if (loaded.delegate != nullptr) loaded.loader->unload(loaded.delegate);
  }
  delegates_ = {};
}

}  // namespace taper::runtime
