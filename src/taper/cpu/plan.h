#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "taper/base/evalue.h"
#include "taper/cpu/infer.h"
#include "taper/cpu/resources.h"
#include "taper/cpu/view.h"
#include "taper/runtime/tracer.h"

namespace taper::cpu {

/// An array in the memory that each thread has to itself during a task.
template <class T>
struct Slot {
  size_t byte_offset = 0;
};

struct Scratch {
  std::byte* memory;

  template <class T>
  T* operator[](Slot<T> slot) const {
    return reinterpret_cast<T*>(memory + slot.byte_offset);
  }
};

/// What a step runs with.
struct Frame {
  const Kernels& kernels;
  ThreadPool& pool;
  std::span<std::byte* const> buffers;
  std::byte* scratch = nullptr;
  size_t scratch_bytes = 0;
  /// A step sets this, outside `parallel`, if it meets data that it cannot accept.
  Status status;

  template <class T = float>
  T* at(Ref ref) const {
    return reinterpret_cast<T*>(buffers[ref.buffer] + ref.byte_offset);
  }

  /// An element of an optional array, or null.
  template <class T = float>
  const T* element(Ref ref, int64_t index) const {
    return ref ? at<T>(ref) + index : nullptr;
  }

  /// Calls `body(task, scratch)` for each task, on any thread.
  template <class Body>
  void parallel(int64_t tasks, const Body& body) const {
    pool.run(tasks, [&](int64_t task, int thread) { body(task, Scratch{scratch + thread * scratch_bytes}); });
  }
};

struct Step {
  std::string kernel;
  uint64_t flops = 0;
  std::function<void(Frame&)> run;
};

/// The steps of one group of nodes. A group that only makes a view has none.
struct Stage {
  std::vector<Step> steps;
  std::vector<uint32_t> debug_ids;
  View result;
  uint32_t value_debug_id = no_debug_id;
};

struct Buffer {
  enum class Kind : uint8_t { constant, argument, temporary, scalar };
  Kind kind = Kind::constant;
  /// Of a constant.
  const std::byte* address = nullptr;
  /// An argument's index, or a temporary's offset in the workspace.
  size_t place = 0;
  /// Of a temporary, which lives from its first stage through its last.
  size_t bytes = 0;
  size_t first_stage = 0;
  size_t last_stage = 0;
  /// Of a scalar.
  float value = 0;
};

/// A graph made ready for one signature: every layout, kernel, block size and offset is decided.
struct Plan {
  std::vector<Stage> stages;
  std::vector<Type> outputs;
  std::vector<Buffer> buffers;
  /// Filled in for each call.
  std::vector<std::byte*> addresses;
  size_t temporary_bytes = 0;
  size_t scratch_bytes = 0;

  size_t workspace_bytes(int threads) const { return temporary_bytes + threads * scratch_bytes; }
};

/// Gives each temporary an offset, such that two share memory only if their stages do not overlap. Returns the bytes
/// that they span. `buffers` are in the order of their first stages.
size_t place_temporaries(std::span<Buffer> buffers);

/// `args` match the plan's signature and outputs, and the workspace is large enough. It does not allocate.
Status run_plan(Plan& plan, Resources& resources, EValue::List args, runtime::Tracer* tracer);

}  // namespace taper::cpu
