#pragma once

#include <string>
#include <vector>

#include "taper/inspect/measure/trace.h"
#include "taper/session/session.h"
#include "taper/support/stopwatch.h"

/// The work that a command asks of a loaded program. The same code does it here and, in the runner, on a device.
namespace taper::runner {

struct Call {
  /// Empty means the program's default method.
  std::string method;
  std::vector<HostTensor> inputs;
};

struct Job {
  enum class Task : uint8_t {
    /// Makes each call, in order, and keeps its results.
    run,
    /// Warms up, and times the one call again and again.
    time,
    /// Warms up, and traces the one call again and again.
    profile
  };
  /// What `run` keeps in a trace of each call. Each includes those before it.
  enum class Recording : uint8_t { nothing, times, instruction_values, delegate_values };

  Task task = Task::run;
  std::vector<Call> calls;
  /// How often each call is made. 0 means once for `run`, and a second's worth otherwise.
  int64_t repeat = 0;
  Recording recording = Recording::nothing;
};

struct Timing {
  double median_ms = 0, p90_ms = 0, min_ms = 0;
  uint64_t calls = 0;
  uint64_t peak_rss_bytes = 0;
};

struct Outcome {
  /// From `run`: of the last repeat of each call.
  std::vector<session::Results> results;
  /// From `profile`, or a `run` that records: one for each repeat.
  std::vector<inspect::Trace> traces;
  /// From `time`.
  Timing timing;
  /// From `profile`.
  double peak_gflops = 0;
  double load_ms = 0;
  int threads = 0;
  /// From `Session::stand_ins`.
  std::vector<std::string> stand_ins;
};

/// A program in this process, ready for jobs.
class Worker {
 public:
  /// Messages call the program `name`.
  Worker(const SharedBytes& program, const std::string& name, const session::SessionOptions& options);

  const session::Session& session() const { return session_; }
  Outcome perform(const Job& job);

 private:
  void run(const Job& job, Outcome& outcome);
  Timing time(const Job& job);
  std::vector<inspect::Trace> profile(const Job& job);
  /// Leaves out the events that the profile level does not show.
  void limit_detail(inspect::Trace& trace) const;

  Stopwatch loading_;
  session::Session session_;
  double load_ms_;
  int threads_;
  session::ProfileLevel level_;
};

}  // namespace taper::runner
