#include "taper/inspect/profile.h"

#include "taper/cli/inspection.h"
#include "taper/cli/program.h"
#include "taper/formats/identify/identify.h"
#include "taper/inspect/page.h"
#include "taper/support/error_context.h"
#include "taper/support/output_file.h"
#include "taper/support/stopwatch.h"

namespace taper::cli {
namespace {

using inspect::Compiled;
using inspect::Trace;

constexpr int64_t warm_up_calls = 2;
constexpr int64_t least_calls = 5, most_calls = 1000;
constexpr double effort_ms = 1000;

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
  if (!options.inputs.empty() || options.repeat > 0 || options.threads > 0)
    options::misuse("--input, --repeat and --threads are about a local run, and --etdump takes the place of that");
  const Compiled compiled = read_method(open_file(path, {FileKind::pte, FileKind::bpte}).contents, path, options);
  const std::vector<Trace> traces = read_dump(options, compiled.method);
  inspect::Profiler profiler(compiled);
  for (const Trace& trace : traces) profiler.add(trace);
  report(profiler.finish(0), traces.back(), compiled, path, options);
}

void profile_here(Program& program) {
  const Options& options = program.options;
  const Compiled compiled = read_method(program.contents, program.path, options);
  const std::vector<HostTensor> inputs = program.inputs_to_time();
  Trace trace;
  for (int64_t call = 0; call < warm_up_calls; ++call)
    trace_call(program.session, compiled.method, inputs, false, trace);

  inspect::Profiler profiler(compiled);
  const Stopwatch whole;
  const auto goes_on = [&](int64_t calls) {
    if (options.repeat > 0) return calls < options.repeat;
    return calls < least_calls || (calls < most_calls && whole.milliseconds() < effort_ms);
  };
  for (int64_t calls = 0; goes_on(calls); ++calls) {
    trace_call(program.session, compiled.method, inputs, false, trace);
    profiler.add(trace);
  }
  report(profiler.finish(inspect::measure_peak_gflops(thread_count(options))), trace, compiled, program.path, options);
}

}  // namespace

void profile_command(const Invocation& invocation) {
  if (invocation.names("etdump")) {
    const std::string& path = invocation.operands(1)[0];
    return profile_dump(path, invocation.options_without(options::Group::compiling, "a dump"));
  }
  Program program = load_program(invocation);
  profile_here(program);
}

}  // namespace taper::cli
