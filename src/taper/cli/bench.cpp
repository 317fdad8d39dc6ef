#include "taper/cli/command.h"
#include "taper/commands/program.h"
#include "taper/support/json_writer.h"
#include "taper/support/text.h"

namespace taper::cli {

void bench_command(const Invocation& invocation) {
  commands::Program program = commands::load_program(invocation);
  const runner::Outcome outcome = program.measure(runner::Job::Task::time);
  const runner::Timing& timing = outcome.timing;

  if (program.options.json) {
    JsonWriter json;
    json.begin_object().member("median_ms", timing.median_ms).member("p90_ms", timing.p90_ms);
    json.member("min_ms", timing.min_ms).member("load_ms", outcome.load_ms);
    json.member("peak_rss_bytes", timing.peak_rss_bytes).member("calls", timing.calls);
    print(json.member("threads", outcome.threads).end().text());
  } else {
    print(fmt::format("median {:.4g} ms, p90 {:.4g} ms, fastest {:.4g} ms ({} on {})\nload {:.4g} ms, peak memory {}\n",
                      timing.median_ms, timing.p90_ms, timing.min_ms, counted(timing.calls, "call"),
                      counted(outcome.threads, "thread"), outcome.load_ms, byte_count(timing.peak_rss_bytes)));
  }
}

}  // namespace taper::cli
