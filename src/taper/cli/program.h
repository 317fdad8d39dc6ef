#pragma once

#include <optional>
#include <string>
#include <vector>

#include "taper/cli/command.h"
#include "taper/formats/pt2/archive.h"
#include "taper/session/session.h"

namespace taper::cli {

/// The file that a command calls, loaded: a .pte or .bpte, or a .pt2 that was compiled in memory.
struct Program {
  std::string path;
  Options options;
  SharedBytes contents;
  session::Session session;
  /// The time to load the compiled program. Compiling is not part of it.
  double load_ms = 0;
  /// Only a .pt2 has them.
  std::optional<pt2::SampleInputs> samples;

  const session::MethodInfo& method() const { return session.method(options.method); }
  /// The inputs that the user named; with none, a .pt2's samples.
  std::vector<HostTensor> inputs() const;
  /// The same; failing those, a test case's, or else made-up ones.
  std::vector<HostTensor> inputs_to_time() const;
};

/// Loads the command's one operand.
Program load_program(const Invocation& invocation);

}  // namespace taper::cli
