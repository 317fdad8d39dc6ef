#pragma once

#include <span>
#include <vector>

#include "taper/runtime/method.h"
#include "taper/session/plan_info.h"
#include "taper/session/session.h"

namespace taper::session {

/// Calls a loaded method with HostTensors. All that a call needs is made here, so that calls allocate nothing.
class BoundMethod {
 public:
  BoundMethod(runtime::Method& method, PlanInfo plan);

  /// Without the fixed inputs.
  const MethodInfo& info() const { return info_; }
  /// Of a list of all the plan's inputs, those that `call` takes.
  std::vector<HostTensor> without_fixed(const std::vector<HostTensor>& inputs) const;

  /// The results show the program's own memory.
  const Results& call(std::span<const HostTensor> inputs, runtime::Tracer* tracer);

 private:
  HostTensor result(size_t output);

  runtime::Method& method_;
  MethodInfo info_;
  /// For each of the caller's inputs, its place among the plan's.
  std::vector<size_t> places_;
  /// Kept because a result may be a view of one.
  std::vector<HostTensor> inputs_;
  std::vector<Tensor> tensors_;
  std::vector<EValue> arguments_;
  /// The element of each output that is a number.
  std::vector<uint64_t> numbers_;
  Results results_;
};

}  // namespace taper::session
