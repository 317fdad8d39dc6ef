#pragma once

#include <span>
#include <vector>

#include "taper/ir/method.h"
#include "taper/partition/backend.h"
#include "taper/support/sink.h"

namespace taper::emit {

/// A method that is ready to be written: each node has a kernel, or is one of ops/core/control.h.
struct LoweredMethod {
  ir::Method method;
  /// By the `index` of the nodes that call them.
  std::vector<partition::DelegateBlob> delegates;
};

struct EmitOptions {
  /// The file must run in stock ExecuTorch: every size needs a bound, and nothing may rely on Taper's extensions.
  bool stock_runtime = false;
  /// More named data, such as debug information.
  std::vector<partition::NamedWeight> attachments;
};

struct MemoryUse {
  uint64_t weights_bytes = 0;
  /// The planned memory of the method that needs most.
  uint64_t arena_bytes = 0;
};

/// Plans memory and writes the .pte. The same methods give the same bytes.
MemoryUse emit_program(std::span<const LoweredMethod> methods, const EmitOptions& options, Sink& sink);

}  // namespace taper::emit
