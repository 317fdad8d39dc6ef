#pragma once

#include <functional>

#include "taper/inspect/compiled.h"
#include "taper/ir/method.h"

namespace taper::inspect {

/// Told of a value, by its debug id, just after it was computed. The elements last only for the call.
using Probe = std::function<void(uint32_t id, const StridedView& view)>;

/// What is compared with the source: a program, a graph, or a record of a run. From its start, it gives the same values
/// in the same order each time.
class Subject {
 public:
  virtual ~Subject() = default;

  /// Goes back to before the first call.
  virtual void restart() = 0;
  /// `probe` may be empty.
  virtual session::Results call(std::span<const HostTensor> inputs, const Probe& probe) = 0;
  /// The values that it has but could not tell apart.
  virtual std::vector<uint32_t> ambiguous_values() const { return {}; }
};

/// A loaded program, on its real back ends. Both arguments must outlive the result.
std::unique_ptr<Subject> program_subject(session::Session& session, const Compiled& compiled);

/// A method at any stage of compiling, on the plain kernels.
std::unique_ptr<Subject> graph_subject(ir::Method method);

/// Only outputs, such as PyTorch's: one list for each call.
std::unique_ptr<Subject> outputs_subject(std::vector<std::vector<HostTensor>> outputs);

StridedView strided(const Tensor& tensor);
/// Stock files keep a place for each None that the model returns, and Taper's graphs do not.
void drop_none_outputs(const session::MethodInfo& method, std::vector<HostTensor>& outputs);

}  // namespace taper::inspect
