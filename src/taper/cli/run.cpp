#include "taper/cli/command.h"
#include "taper/cli/preview.h"
#include "taper/cli/test_cases.h"
#include "taper/commands/inputs.h"
#include "taper/commands/program.h"
#include "taper/commands/traces.h"
#include "taper/formats/npy/npy.h"
#include "taper/support/output_files.h"
#include "taper/support/text.h"

namespace taper::cli {
namespace {

using commands::Program;
using npy::NamedArray;
using runner::Job;

/// `folder` is empty, or ends in a slash.
void add_named(const session::Results& results, const std::string& folder, std::vector<NamedArray>& arrays) {
  for (size_t i = 0; i < results.outputs.size(); ++i)
    arrays.push_back({fmt::format("{}output_{}", folder, i), results.outputs[i]});
  for (const auto& [index, value] : results.updated_inputs)
    arrays.push_back({fmt::format("{}updated_input_{}", folder, index), value});
}

void save(const std::vector<NamedArray>& arrays, const std::string& folder) {
  make_folder(folder);
  OutputFiles files;
  for (const auto& [name, tensor] : arrays) {
    const std::string path = fmt::format("{}/{}.npy", folder, name);
    make_folder(path.substr(0, path.rfind('/')));
    npy::write(tensor, files.add(path));
  }
  files.commit();
}

Job job_for(const Program& program) {
  const Options& options = program.options;
  Job job{.repeat = options.repeat};
  if (options.samples.empty()) {
    job.calls.push_back({options.method, program.inputs()});
  } else {
    for (std::vector<HostTensor>& inputs : commands::read_samples(options.samples, program.method()))
      job.calls.push_back({options.method, std::move(inputs)});
  }
  if (!options.etdump.empty() || options::choice_of("profile_level", options) > 0)
    job.recording = options.debug_buffer.empty() ? Job::Recording::times : Job::Recording::delegate_values;
  return job;
}

}  // namespace

void run_command(const Invocation& invocation) {
  Program program = commands::load_program(invocation, /*traces=*/invocation.names("etdump"));
  const Options& options = program.options;
  if (options.inputs.empty() && options.samples.empty() && !program.deployment.test_cases().empty())
    return run_test_cases(program);
  if (options.dump_intermediate_outputs && options.debug_buffer.empty())
    commands::note("the values inside delegates go to `taper compare`, or to --debug-buffer; this run keeps none");

  const runner::Outcome outcome = program.deployment.perform(job_for(program));
  std::vector<NamedArray> results;
  for (size_t i = 0; i < outcome.results.size(); ++i)
    add_named(outcome.results[i], options.samples.empty() ? "" : fmt::format("sample_{}/", i), results);
  if (!options.etdump.empty()) commands::write_dump(outcome.traces, program.method(), options);
  if (!options.output_dir.empty()) save(results, options.output_dir);
  for (const auto& [name, tensor] : results) print(fmt::format("{}: {}\n", name, preview(tensor)));
  if (options.etdump.empty() && !outcome.traces.empty()) {
    const inspect::Compiled compiled = inspect::read_compiled(program.contents, options.method);
    print("\n" + inspect::to_text(commands::profile_of(outcome.traces, compiled, 0), /*detailed=*/false));
  }
}

}  // namespace taper::cli
