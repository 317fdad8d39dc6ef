#include "taper/runner/work/job.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "taper/inspect/measure/peak.h"
#include "taper/support/cores.h"
#include "taper/support/error.h"
#include "taper/support/mapped_file.h"

namespace taper::runner {
namespace {

using inspect::Trace;
using session::ProfileLevel;

/// Calls go on until both figures are reached.
struct Effort {
  size_t calls;
  double milliseconds;
};

constexpr Effort warm_up{2, 100};
constexpr Effort default_effort{5, 1000};
constexpr size_t most_default_traces = 1000;

Effort effort_of(const Job& job) {
  return job.repeat > 0 ? Effort{static_cast<size_t>(job.repeat), 0} : default_effort;
}

const Call& only_call(const Job& job) {
  require(job.calls.size() == 1, "timing takes one sample, and there are {}", job.calls.size());
  return job.calls.front();
}

/// The time of each call, sorted.
std::vector<double> time_calls(session::Session& session, const Call& call, Effort effort) {
  std::vector<double> times;
  for (const Stopwatch whole; times.size() < effort.calls || whole.milliseconds() < effort.milliseconds;) {
    const Stopwatch one;
    session.call_borrowed(call.inputs, call.method);
    times.push_back(one.milliseconds());
  }
  std::sort(times.begin(), times.end());
  return times;
}

double quantile(std::span<const double> sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - static_cast<double>(below));
}

/// The figure from `getrusage` would start at the parent process's.
uint64_t peak_resident_bytes() {
  constexpr std::string_view label = "VmHWM:";
  const std::string status(MappedFile::open("/proc/self/status").text());
  const size_t found = status.find(label);
  return found == std::string::npos ? 0 : 1024 * std::strtoull(&status[found + label.size()], nullptr, 10);
}

session::Results owned(session::Results results) {
  for (HostTensor& output : results.outputs) output = HostTensor::copy_of(output.view());
  for (session::UpdatedInput& input : results.updated_inputs) input.value = HostTensor::copy_of(input.value.view());
  return results;
}

}  // namespace

Worker::Worker(const SharedBytes& program, const std::string& name, const session::SessionOptions& options)
    : session_(program, name, options),
      load_ms_(loading_.milliseconds()),
      threads_(options.threads > 0 ? options.threads : usable_cores()),
      level_(options.profile_level) {}

Outcome Worker::perform(const Job& job) {
  Outcome outcome{.load_ms = load_ms_, .threads = threads_, .stand_ins = session_.stand_ins()};
  switch (job.task) {
    case Job::Task::run: run(job, outcome); break;
    case Job::Task::time: outcome.timing = time(job); break;
    case Job::Task::profile:
      outcome.traces = profile(job);
      outcome.peak_gflops = inspect::measure_peak_gflops(threads_);
      break;
  }
  return outcome;
}

void Worker::run(const Job& job, Outcome& outcome) {
  const auto make = [&](const Call& call) -> const session::Results& {
    if (job.recording == Job::Recording::nothing) return session_.call_borrowed(call.inputs, call.method);
    Trace& trace = outcome.traces.emplace_back();
    const session::Results& results = inspect::trace_call(session_, session_.method(call.method), call.inputs,
                                                          job.recording != Job::Recording::times, trace);
    if (job.recording == Job::Recording::instruction_values)
      std::erase_if(trace.values, [](const Trace::Values& values) { return values.id.has_value(); });
    limit_detail(trace);
    return results;
  };
  for (const Call& call : job.calls) {
    for (int64_t made = 1; made < job.repeat; ++made) make(call);
    outcome.results.push_back(owned(make(call)));
  }
}

Timing Worker::time(const Job& job) {
  time_calls(session_, only_call(job), warm_up);
  const uint64_t peak = peak_resident_bytes();  // Before the list of times grows.
  const std::vector<double> times = time_calls(session_, only_call(job), effort_of(job));
  return {quantile(times, 0.5), quantile(times, 0.9), times.front(), times.size(), peak};
}

std::vector<Trace> Worker::profile(const Job& job) {
  const Call& call = only_call(job);
  const session::MethodInfo& method = session_.method(call.method);
  // One trace is used again and copied, so that no call is slowed by its growth.
  Trace trace;
  for (size_t made = 0; made < warm_up.calls; ++made) inspect::trace_call(session_, method, call.inputs, false, trace);

  std::vector<Trace> traces;
  const Effort effort = effort_of(job);
  for (const Stopwatch whole; traces.size() < effort.calls ||
                              (traces.size() < most_default_traces && whole.milliseconds() < effort.milliseconds);) {
    inspect::trace_call(session_, method, call.inputs, false, trace);
    limit_detail(traces.emplace_back(trace));
  }
  return traces;
}

void Worker::limit_detail(Trace& trace) const {
  std::erase_if(trace.events, [&](const Trace::Event& event) {
    return level_ < (event.kernel.empty() ? ProfileLevel::basic : ProfileLevel::detailed);
  });
}

}  // namespace taper::runner
