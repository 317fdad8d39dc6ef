#pragma once

#include <map>

#include "taper/inspect/compiled.h"
#include "taper/inspect/measure/trace.h"
#include "taper/support/json_writer.h"

namespace taper::inspect {

/// Where the time of a call goes. Each time is a median over the calls.
struct Profile {
  /// A kernel outside the delegates, a step inside one, or a delegate that shows no steps.
  struct Row {
    std::string op;
    std::string kernel;
    /// The back end's id; empty outside the delegates.
    std::string backend;
    /// The source node that it mainly computes, if that is known, and the names of all that it covers.
    std::optional<ir::SourceNode> source;
    std::vector<std::string> nodes;
    double ms = 0;
    uint64_t flops = 0;
    /// An accelerator's own count, or 0.
    uint64_t cycles = 0;
  };

  size_t calls = 0;
  double total_ms = 0;
  /// Not known if only whole calls were timed, and so there are no rows.
  double outside_delegates_ms = 0;
  /// Of the machine that ran it; 0 if that is not known.
  double peak_gflops = 0;
  /// In the order that they run.
  std::vector<Row> rows;
};

/// Sums traces up. A row that a loop repeats gets the time of all its rounds.
class Profiler {
 public:
  /// It must outlive the profiler.
  explicit Profiler(const Compiled& compiled) : compiled_(compiled) {}

  void add(const Trace& trace);
  Profile finish(double peak_gflops) const;

 private:
  struct Timed {
    Profile::Row row;
    /// For each call.
    std::vector<double> ms;
  };

  const Compiled& compiled_;
  /// By instruction, and place among its steps.
  std::map<std::pair<uint32_t, size_t>, Timed> rows_;
  std::vector<double> total_ms_, outside_ms_;
};

/// What an event is, with no time. Throws an Error if the program has no such instruction.
Profile::Row describe_event(const Trace::Event& event, const Compiled& compiled);

/// Tables by step, operator and module, with only the slowest of each unless `detailed`.
std::string to_text(const Profile& profile, bool detailed);
/// Adds the totals and the members `rows`, `operators` and `modules` to an open object.
void write_members(const Profile& profile, JsonWriter& json);
/// The trace in the JSON form that Perfetto and chrome://tracing open.
std::string to_perfetto(const Trace& trace, const Compiled& compiled);

}  // namespace taper::inspect
