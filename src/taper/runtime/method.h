#pragma once

#include <span>
#include <string_view>

#include "taper/runtime/input_rules.h"
#include "taper/runtime/interpreter.h"
#include "taper/runtime/values.h"

namespace taper::runtime {

/// One entry point of a loaded Program.
class Method {
 public:
  static constexpr size_t narrow_size = 296;

  std::string_view name() const { return pte::text_of(plan_->name()); }

  /// Checks the inputs and runs. It only reads them; tensors among them must outlive any use of the outputs.
  /// It allocates nothing unless a dynamic size is larger than ever before.
  Status call(std::span<const EValue> inputs, Tracer* tracer = nullptr);
  /// The results of the last call, until the program's next. Inputs that the model updates come first.
  EValue::List outputs() const { return outputs_; }

  /// The stored value of each input: what to pass for one that is not a tensor.
  std::span<const EValue> declared_inputs() const { return declared_inputs_; }

 private:
  friend class Program;

  Status load(const pte::wire::Plan& plan, LoadContext& context);
  Status load_inputs(LoadContext& context);
  Status bind(size_t index, const EValue& input);

  const pte::wire::Plan* plan_ = nullptr;
  Memory* memory_ = nullptr;
  Values values_;
  Interpreter interpreter_;
  InputRules rules_;
  EValue::List inputs_;
  EValue::List outputs_;
  std::span<EValue> declared_inputs_;
};

}  // namespace taper::runtime
