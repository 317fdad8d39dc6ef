#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <list>

#include "taper/cli/command.h"
#include "taper/cli/preview.h"
#include "taper/commands/distinct_files.h"
#include "taper/commands/inputs.h"
#include "taper/commands/program.h"
#include "taper/commands/traces.h"
#include "taper/formats/npy/npy.h"
#include "taper/support/output_file.h"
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

/// No file appears until all are written.
void save(const std::vector<NamedArray>& arrays, const std::string& folder) {
  make_folder(folder);
  // Each file stays open till then, and the usual soft limit is only 1,024.
  if (rlimit open_files{}; ::getrlimit(RLIMIT_NOFILE, &open_files) == 0) {
    open_files.rlim_cur = open_files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &open_files);
  }
  std::list<OutputFile> files;
  for (const auto& [name, tensor] : arrays) {
    const std::string path = fmt::format("{}/{}.npy", folder, name);
    make_folder(path.substr(0, path.rfind('/')));
    npy::write(tensor, files.emplace_back(path));
  }
  for (OutputFile& file : files) file.commit();
}

/// Integers, NaN and infinity must be exact. The other floats must be near as a whole, by relative L2 distance.
bool agrees(const HostTensor& found, const HostTensor& expected) {
  if (found.dtype() != expected.dtype() || found.shape() != expected.shape()) return false;
  if (!is_float(expected.dtype())) return text_of(found.bytes()) == text_of(expected.bytes());
  double error = 0;
  double size = 0;
  const int64_t count = expected.numel();
  for (int64_t i = 0; i < count; ++i) {
    const double value = found.at(i);
    const double wanted = expected.at(i);
    if (std::isfinite(wanted)) {
      error += (value - wanted) * (value - wanted);
      size += wanted * wanted;
    } else if (value != wanted && !(std::isnan(value) && std::isnan(wanted))) {
      return false;
    }
  }
  return std::sqrt(error) <= (is_half(expected.dtype()) ? 2e-2 : 1e-3) * std::sqrt(size) + 1e-6;
}

/// The first difference, or nothing.
std::string difference(std::span<const HostTensor> found, std::span<const HostTensor> expected) {
  if (found.size() != expected.size()) {
    return fmt::format("expected {}, found {}", counted(expected.size(), "output"), found.size());
  }
  for (size_t i = 0; i < found.size(); ++i) {
    if (agrees(found[i], expected[i])) continue;
    return fmt::format("output {} differs\n  expected {}\n  found    {}", i, preview(expected[i]), preview(found[i]));
  }
  return {};
}

void run_test_cases(Program& program) {
  const Options& options = program.options;
  if (!options.output_dir.empty())
    options::misuse("--output-dir needs --input: with none, a .bpte runs its test cases");
  if (!options.etdump.empty()) options::misuse("--etdump needs --input: with none, a .bpte runs its test cases");
  Job job{.repeat = options.repeat};
  std::vector<const session::TestCase*> tests;
  for (const session::TestCase& test : program.deployment.test_cases()) {
    if (!options.method.empty() && test.method != options.method) continue;
    job.calls.push_back({test.method, test.inputs});
    tests.push_back(&test);
  }
  const size_t count = tests.size();
  require(count > 0, "{} has no test case for the method '{}'", program.path, options.method);
  const runner::Outcome outcome = program.deployment.perform(job);
  size_t failures = 0;
  for (size_t i = 0; i < count; ++i) {
    const std::string fault = difference(outcome.results[i].outputs, tests[i]->expected_outputs);
    print(fmt::format("case {} ({}): {}\n", i, tests[i]->method, fault.empty() ? "passed" : fault));
    failures += fault.empty() ? 0 : 1;
  }
  if (failures > 0)
    throw MismatchError(fmt::format("{}: {} of {} failed", program.path, failures, counted(count, "test case")));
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
  commands::require_distinct(std::vector{options.etdump, options.debug_buffer}, {&program.path, 1});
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
