#pragma once

#include <cstdint>
#include <span>

#include "taper/runtime/delegate_call.h"
#include "taper/runtime/tracer.h"
#include "taper/runtime/values.h"

namespace taper::runtime {

/// A method's instructions, with every index checked and turned into a pointer.
class Interpreter {
 public:
  /// The environment must have each of the plan's operators and back ends.
  Status load(const pte::wire::Plan& plan, Values& values, LoadContext& context);
  /// Unloads the delegates, also after a failed load.
  void unload();

  Status run(Tracer* tracer);

 private:
  enum class Kind : uint8_t { kernel, delegate, view, move, jump_unless, free };

  struct Instruction {
    static constexpr size_t narrow_size = 24;

    Kind kind = Kind::free;
    std::string_view name;
    EValue::List args;
    union {
      const kernels::Kernel* kernel = nullptr;
      DelegateCall* call;
      ProgramTensor* view;
      uint32_t destination;
    };
  };

  class Loader;

  Status reserve_scratch(size_t bytes);
  Status run_kernel(const kernels::Kernel& kernel, EValue::List args);
  /// Runs one instruction. A jump changes `next`.
  Status step(const Instruction& instruction, uint32_t& next, Tracer* tracer);

  std::span<Instruction> instructions_;
  std::span<LoadedDelegate> delegates_;
  /// The kernels' working memory.
  Tensor scratch_{DType::u8, {0}, nullptr, 0};
  Memory* memory_ = nullptr;
  uint64_t loop_limit_ = 0;
};

}  // namespace taper::runtime
