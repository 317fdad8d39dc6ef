#include "taper/commands/program.h"

#include "taper/commands/compile.h"
#include "taper/commands/inputs.h"
#include "taper/formats/identify/identify.h"
#include "taper/support/text.h"

namespace taper::commands {

std::vector<HostTensor> Program::inputs() const {
  if (given) return *given;
  if (!options.inputs.empty() || !samples || method().inputs.empty()) return read_inputs(options.inputs, method());
  return sample_inputs(*samples, path, method());
}

std::vector<HostTensor> Program::inputs_to_time() const {
  const bool has_samples = samples && samples->problem.empty();
  if (given || !options.inputs.empty() || has_samples || method().inputs.empty()) return inputs();
  for (const session::TestCase& test : deployment.test_cases()) {
    if (test.method == method().name) return test.inputs;
  }
  note("no --input was given, so the inputs are made up");
  return made_up_inputs(method());
}

runner::Outcome Program::measure(runner::Job::Task task) {
  return deployment.perform({task, {{options.method, inputs_to_time()}}, options.repeat});
}

Program load_program(const Invocation& invocation, bool traces) {
  const std::string& path = invocation.operands(1)[0];
  const IdentifiedFile file = expect_file(invocation.last_file(), path, {FileKind::pt2, FileKind::pte, FileKind::bpte});
  const bool is_source = file.kind == FileKind::pt2;
  Options options = !is_source ? invocation.options_without(options::Group::compiling, "a compiled program")
                    : invocation.names("pre_gen_pte") ? invocation.options()
                                                      : invocation.options_without(options::Group::loading, "a .pt2");
  device::require_device_for_its_options(options);
  const SharedBytes compiled = is_source ? program_for(path, options) : file.contents;
  if (traces && options.profile_level.empty()) options.profile_level = "detailed";

  const bool shows_every_value = options.dump_intermediate_outputs && !options.debug_buffer.empty();
  Program program{path, options, compiled, {compiled, path, options, note, !shows_every_value}};
  if (is_source) program.samples = pt2::Archive(file.contents, path).sample_inputs();
  if (invocation.make_inputs) program.given = invocation.make_inputs(compiled, program.method()).at(0);
  return program;
}

}  // namespace taper::commands
