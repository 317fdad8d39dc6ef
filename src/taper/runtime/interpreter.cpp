#include "taper/runtime/interpreter.h"

#include <algorithm>

#include "taper/runtime/features.h"

namespace taper::runtime {
namespace {

/// A bool, or a tensor of bools that counts as true if all of them are.
Result<bool> truth_of(const EValue& condition) {
  if (condition.kind() == EValue::Kind::boolean) return condition.boolean();
  TAPER_CHECK(condition.kind() == EValue::Kind::tensor && condition.tensor().dtype() == DType::boolean, invalid_program,
              "the condition is neither a bool nor a tensor of them");
  const Tensor& flags = condition.tensor();
  return std::all_of(flags.data<uint8_t>(), flags.data<uint8_t>() + flags.numel(), [](uint8_t on) { return on != 0; });
}

/// The shape that `sizes` gives to the elements of `source`. One size may be -1.
Result<Shape> view_shape(const Tensor& source, EValue::List sizes) {
  TAPER_CHECK(sizes.size() <= max_rank, invalid_program, "a view has ", sizes.size(), " dimensions");
  Shape shape;
  int open_axis = -1;
  for (const EValue* size : sizes) {
    TAPER_CHECK(size->kind() == EValue::Kind::integer, invalid_program, "a view's sizes must be integers");
    const bool open = size->integer() == -1 && open_axis < 0;
    if (open) open_axis = shape.rank();
    shape.push_back(open ? 1 : size->integer());
  }
  const bool valid = shape.checked_bytes(size_of(source.dtype())).has_value();
  if (valid && open_axis >= 0 && shape.numel() > 0) shape[open_axis] = source.numel() / shape.numel();
  TAPER_CHECK(valid && shape.numel() == source.numel(), invalid_argument, "cannot view ", source.shape(), " as ",
              shape);
  return shape;
}

Status run_view(const EValue& source, const EValue& sizes, ProgramTensor& view) {
  TAPER_CHECK(source.kind() == EValue::Kind::tensor && source.tensor().dtype() == view.dtype() &&
                  sizes.kind() == EValue::Kind::list,
              invalid_program, "expected a ", view.dtype(), " tensor and a list of sizes");
  TAPER_ASSIGN(const Shape shape, view_shape(source.tensor(), sizes.list()));
  view.show(source.tensor(), shape);
  return {};
}

/// Only a growing tensor has memory that others could use.
void run_free(const EValue& slot, Memory& memory) {
  if (!has_host_features || slot.kind() != EValue::Kind::tensor) return;
  ProgramTensor& tensor = ProgramTensor::in(slot);
  if (tensor.home != ProgramTensor::Home::growing || tensor.capacity() == 0) return;
  memory.release(tensor.data());
  tensor.clear();
  tensor.allow_growth(memory);
}

}  // namespace

Status Interpreter::run(Tracer* tracer) {
  uint64_t loops_left = loop_limit_;
  for (uint32_t index = 0; index < instructions_.size();) {
    const Instruction& instruction = instructions_[index];
    uint32_t next = index + 1;
    if (tracer != nullptr) tracer->begin_instruction(index);
    if (const Status status = step(instruction, next, tracer); !status.ok()) {
      return status.within({"instruction ", index, " (", instruction.name, ")"});
    }
    if (tracer != nullptr) tracer->end_instruction(index, instruction.args);
    TAPER_CHECK(next > index || loops_left-- > 0, invalid_argument, "the loop at instruction ", next,
                " has not ended after the limit of ", loop_limit_, " iterations");
    index = next;
  }
  return {};
}

Status Interpreter::step(const Instruction& instruction, uint32_t& next, Tracer* tracer) {
  const EValue::List args = instruction.args;
  switch (instruction.kind) {
    case Kind::kernel: return run_kernel(*instruction.kernel, args);
    case Kind::delegate: return instruction.call->run(tracer);
    case Kind::view: return run_view(*args[0], *args[1], *instruction.view);
    case Kind::move: *args[1] = *args[0]; break;
    case Kind::free: run_free(*args[0], *memory_); break;
    case Kind::jump_unless: {
      TAPER_ASSIGN(const bool holds, truth_of(*args[0]));
      if (!holds) next = instruction.destination;
    }
  }
  return {};
}

Status Interpreter::run_kernel(const kernels::Kernel& kernel, EValue::List args) {
  if (kernel.scratch_bytes != nullptr) TAPER_TRY(reserve_scratch(kernel.scratch_bytes(args)));
  return kernel.run(args, {scratch_.data<std::byte>(), scratch_.capacity()});
}

Status Interpreter::reserve_scratch(size_t bytes) {
  if (bytes <= scratch_.capacity()) return {};
  return scratch_.resize({static_cast<int64_t>(bytes)}).within({"working memory"});
}

}  // namespace taper::runtime
