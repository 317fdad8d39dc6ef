#pragma once

#include <span>
#include <string>
#include <vector>

#include "taper/support/sink.h"

/// ExecuTorch's record of a program's runs: a file of events, and a debug buffer with the elements of their tensors.
namespace taper::etdump {

struct Timing {
  /// Empty for a step inside a delegate.
  std::string name;
  /// -1 for what belongs to no instruction.
  int32_t instruction = -1;
  /// Ticks, which are nanoseconds on POSIX systems.
  uint64_t start = 0, end = 0;
  /// What a delegate calls its step, and whatever else it says about it.
  std::string step;
  std::string metadata;
};

/// One value of a run. A number is a tensor of rank 0, and None an empty one.
struct Logged {
  /// Several if it is a list.
  std::vector<HostTensor> tensors;
  int32_t instruction = -1;
  /// What a delegate calls a value inside it, or -1.
  int32_t delegate_id = -1;
  bool is_output = false;
};

/// The loading of a program, or one call.
struct Run {
  std::string name;
  std::vector<Timing> timings;
  std::vector<Logged> values;
};

void write(std::span<const Run> runs, Sink& file, Sink& debug_buffer);

/// With no debug buffer, the runs have no values. Throws an Error if the file is damaged or the buffer is not its own.
std::vector<Run> read(const SharedBytes& file, const SharedBytes* debug_buffer);

}  // namespace taper::etdump
