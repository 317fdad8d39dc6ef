#pragma once

#include <optional>
#include <string>
#include <vector>

#include "taper/commands/invocation.h"
#include "taper/device/deployment.h"
#include "taper/formats/pt2/archive.h"

namespace taper::commands {

/// The file that a command calls, here or on a device: a .pte or .bpte, or the program for a .pt2.
struct Program {
  std::string path;
  Options options;
  SharedBytes contents;
  device::Deployment deployment;
  /// Only a .pt2 has them.
  std::optional<pt2::SampleInputs> samples;
  /// The inputs, if the caller made them in memory.
  std::optional<std::vector<HostTensor>> given;

  const session::MethodInfo& method() const { return deployment.method(); }
  /// The inputs that the user named; with none, a .pt2's samples.
  std::vector<HostTensor> inputs() const;
  /// The same; failing those, a test case's, or else made-up ones.
  std::vector<HostTensor> inputs_to_time() const;

  /// Times or profiles calls on `inputs_to_time`.
  runner::Outcome measure(runner::Job::Task task);
};

/// Loads the command's one operand. If the command `traces`, the profile level is by default detailed.
Program load_program(const Invocation& invocation, bool traces = false);

}  // namespace taper::commands
