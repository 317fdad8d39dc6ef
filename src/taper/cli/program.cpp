#include "taper/cli/program.h"

#include "taper/cli/compile.h"
#include "taper/cli/inputs.h"
#include "taper/formats/identify/identify.h"
#include "taper/support/stopwatch.h"
#include "taper/support/text.h"

namespace taper::cli {

std::vector<HostTensor> Program::inputs() const {
  if (!options.inputs.empty() || !samples || method().inputs.empty()) return read_inputs(options.inputs, method());
  return sample_inputs(*samples, path, method());
}

std::vector<HostTensor> Program::inputs_to_time() const {
  const bool has_samples = samples && samples->problem.empty();
  if (!options.inputs.empty() || has_samples || method().inputs.empty()) return inputs();
  for (const session::TestCase& test : session.test_cases()) {
    if (test.method == method().name) return test.inputs;
  }
  note("no --input was given, so the inputs are made up");
  return made_up_inputs(method());
}

Program load_program(const Invocation& invocation) {
  const std::string& path = invocation.operands(1)[0];
  const IdentifiedFile file = open_file(path, {FileKind::pt2, FileKind::pte, FileKind::bpte});
  const bool is_source = file.kind == FileKind::pt2;
  const Options options = is_source ? invocation.options_without(options::Group::loading, "a .pt2")
                                    : invocation.options_without(options::Group::compiling, "a compiled program");
  const SharedBytes compiled = is_source ? compile_in_memory(path, options) : file.contents;

  const Stopwatch stopwatch;
  Program program{path, options, compiled, {compiled, path, {thread_count(options), options.data}}};
  program.load_ms = stopwatch.milliseconds();
  for (const std::string& stand_in : program.session.stand_ins()) note(stand_in);
  if (is_source) program.samples = pt2::Archive(file.contents, path).sample_inputs();
  return program;
}

}  // namespace taper::cli
