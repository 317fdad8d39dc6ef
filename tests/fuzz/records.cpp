// The records of a run that happened elsewhere: an ETDump, and the messages of a trip to a device.

#include "fuzz/harness.h"
#include "fuzz/readers.h"
#include "taper/inspect/dump.h"
#include "taper/inspect/profile.h"
#include "taper/runner/work/messages.h"

namespace taper::fuzz {
namespace {

inspect::Compiled program_in(const SharedBytes& files) {
  return inspect::read_compiled(aligned_entry(files, "files/model.pte"), "");
}

/// As `profile` and `compare` use them.
void profile_and_replay(const std::vector<inspect::Trace>& traces, const inspect::Compiled& compiled) {
  attempt([&] {
    inspect::Profiler profiler(compiled);
    for (const inspect::Trace& trace : traces) profiler.add(trace);
    inspect::to_text(profiler.finish(1), /*detailed=*/true);
    inspect::to_perfetto(traces.back(), compiled);
  });
  inspect::trace_subject(traces, compiled)->call({}, [](uint32_t /*id*/, const StridedView& view) {
    HostTensor::copy_of(view);
  });
}

}  // namespace

void read_etdump(const SharedBytes& files) {
  const SharedBytes buffer = aligned_entry(files, "files/buffer.bin");
  const std::vector<etdump::Run> runs = etdump::read(aligned_entry(files, "files/main.etdp"), &buffer);
  const inspect::Compiled compiled = program_in(files);
  profile_and_replay(inspect::from_etdump(runs, compiled.method), compiled);
}

void read_trip(const SharedBytes& files) {
  // The request is not carried out: it names files, and asks for any number of calls.
  const runner::Request request = runner::read_request(aligned_entry(files, "files/main.request"));
  for (const runner::Call& call : request.job.calls) {
    for (const HostTensor& input : call.inputs) touch(input.bytes());
  }
  const runner::Outcome outcome = runner::read_reply(request.trip, aligned_entry(files, "files/main.reply"));
  for (const session::Results& results : outcome.results) {
    for (const HostTensor& output : results.outputs) touch(output.bytes());
    for (const session::UpdatedInput& input : results.updated_inputs) touch(input.value.bytes());
  }
  const inspect::Compiled compiled = program_in(files);
  runner::require_answers(request.job, compiled.method, outcome);
  for (const inspect::Trace& trace : outcome.traces) inspect::to_etdump(trace, compiled.method);
  if (!outcome.traces.empty()) profile_and_replay(outcome.traces, compiled);
}

}  // namespace taper::fuzz
