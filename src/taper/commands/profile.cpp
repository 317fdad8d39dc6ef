#include "taper/inspect/profile.h"

#include "taper/commands/inspection.h"
#include "taper/commands/program.h"
#include "taper/commands/traces.h"
#include "taper/formats/identify/identify.h"
#include "taper/inspect/page.h"
#include "taper/support/error_context.h"
#include "taper/support/output_file.h"

namespace taper::commands {
namespace {

using inspect::Compiled;
using inspect::Trace;

Compiled read_method(const SharedBytes& file, const std::string& path, const Options& options) {
  Compiled compiled = within(path, [&] { return inspect::read_compiled(file, options.method, options.debug_file); });
  if (!compiled.has_debug_data()) note(path + " has no debug data, so its time cannot be traced to the source");
  return compiled;
}

Inspection report(const inspect::Profile& times, const Trace& last, const Compiled& compiled, const std::string& path,
                  const Options& options, bool wants_page) {
  JsonWriter json;
  write_members(times, json.begin_object());
  Inspection inspection{.json = json.end().text()};
  inspection.text = options.json ? inspection.json : inspect::to_text(times, options.detailed);
  if (wants_page || !options.html.empty()) inspection.page = inspect::to_html(path, compiled, nullptr, &times);
  if (!options.trace.empty()) write_file(options.trace, inspect::to_perfetto(last, compiled));
  if (!options.html.empty()) write_file(options.html, inspection.page);
  return inspection;
}

Inspection profile_dump(const Invocation& invocation, bool wants_page) {
  const std::string& path = invocation.operands(1)[0];
  const Options options = invocation.options_without(Group::compiling, "a dump");
  if (invocation.make_inputs || !options.inputs.empty() || options.repeat > 0 || options.threads > 0 ||
      !options.device.empty())
    options::misuse("--input, --repeat, --threads and --device are about a run, and --etdump takes the place of that");
  device::require_device_for_its_options(options);
  const IdentifiedFile file = expect_file(invocation.last_file(), path, {FileKind::pte, FileKind::bpte});
  const Compiled compiled = read_method(file.contents, path, options);
  const std::vector<Trace> traces = read_dump(options, compiled.method);
  return report(profile_of(traces, compiled, 0), traces.back(), compiled, path, options, wants_page);
}

}  // namespace

Inspection profile(const Invocation& invocation, bool wants_page) {
  if (invocation.names("etdump")) return profile_dump(invocation, wants_page);
  Program program = load_program(invocation, /*traces=*/true);
  const Compiled compiled = read_method(program.contents, program.path, program.options);
  const runner::Outcome outcome = program.measure(runner::Job::Task::profile);
  return report(profile_of(outcome.traces, compiled, outcome.peak_gflops), outcome.traces.back(), compiled,
                program.path, program.options, wants_page);
}

}  // namespace taper::commands
