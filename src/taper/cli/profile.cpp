#include "taper/inspect/profile.h"

#include "taper/cli/inspection.h"
#include "taper/cli/program.h"
#include "taper/formats/identify/identify.h"
#include "taper/inspect/page.h"
#include "taper/support/error_context.h"
#include "taper/support/output_file.h"

namespace taper::cli {
namespace {

using inspect::Compiled;
using inspect::Trace;

Compiled read_method(const SharedBytes& file, const std::string& path, const Options& options) {
  const std::vector<std::string> read = {path, options.etdump, options.debug_buffer, options.debug_file};
  require_distinct(std::vector{options.html, options.trace}, read);
  Compiled compiled = within(path, [&] { return inspect::read_compiled(file, options.method, options.debug_file); });
  if (!compiled.has_debug_data()) note(path + " has no debug data, so its time cannot be traced to the source");
  return compiled;
}

void report(const inspect::Profile& profile, const Trace& last, const Compiled& compiled, const std::string& path,
            const Options& options) {
  if (!options.trace.empty()) write_file(options.trace, inspect::to_perfetto(last, compiled));
  if (!options.html.empty()) write_file(options.html, inspect::to_html(path, compiled, nullptr, &profile));
  if (!options.json) return print(inspect::to_text(profile, options.detailed));
  JsonWriter json;
  write_members(profile, json.begin_object());
  print(json.end().text());
}

void profile_dump(const std::string& path, const Options& options) {
  if (!options.inputs.empty() || options.repeat > 0 || options.threads > 0 || !options.device.empty())
    options::misuse("--input, --repeat, --threads and --device are about a run, and --etdump takes the place of that");
  device::require_device_for_its_options(options);
  const Compiled compiled = read_method(open_file(path, {FileKind::pte, FileKind::bpte}).contents, path, options);
  const std::vector<Trace> traces = read_dump(options, compiled.method);
  report(profile_of(traces, compiled, 0), traces.back(), compiled, path, options);
}

}  // namespace

void profile_command(const Invocation& invocation) {
  if (invocation.names("etdump")) {
    const std::string& path = invocation.operands(1)[0];
    return profile_dump(path, invocation.options_without(options::Group::compiling, "a dump"));
  }
  Program program = load_program(invocation, /*traces=*/true);
  const Compiled compiled = read_method(program.contents, program.path, program.options);
  const runner::Outcome outcome = program.measure(runner::Job::Task::profile);
  report(profile_of(outcome.traces, compiled, outcome.peak_gflops), outcome.traces.back(), compiled, program.path,
         program.options);
}

}  // namespace taper::cli
