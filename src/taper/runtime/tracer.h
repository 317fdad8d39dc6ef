#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "taper/base/evalue.h"
#include "taper/base/tensor.h"

namespace taper::runtime {

/// One kernel launch inside a delegate.
struct DelegateStep {
  /// The kernel that was chosen, such as "conv3x3 winograd avx2".
  std::string_view kernel;
  /// The debug ids of the partition's nodes whose work this step does.
  std::span<const uint32_t> nodes;
  /// Two for each multiply-add of the plain algorithm; 0 where that has no meaning.
  uint64_t flops = 0;
  /// From an accelerator that counts its own cycles and reports its steps afterwards; otherwise 0.
  uint64_t cycles = 0;
};

/// Watches a method run. Delegate steps nest inside the instruction that calls the delegate.
class Tracer {
 public:
  virtual void begin_instruction(uint32_t index) = 0;
  /// `args` are the instruction's arguments, with its results in place.
  virtual void end_instruction(uint32_t index, EValue::List args) = 0;

  virtual void begin_step() = 0;
  virtual void end_step(const DelegateStep& step) = 0;

  /// Whether delegates should call `value`.
  virtual bool wants_values() const = 0;
  /// A value inside a delegate, in the source's axis order, just after it was computed.
  virtual void value(uint32_t debug_id, const StridedView& view) = 0;

 protected:
  ~Tracer() = default;
};

}  // namespace taper::runtime
