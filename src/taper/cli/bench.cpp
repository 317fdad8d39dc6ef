#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "taper/cli/program.h"
#include "taper/support/json_writer.h"
#include "taper/support/mapped_file.h"
#include "taper/support/stopwatch.h"
#include "taper/support/text.h"

namespace taper::cli {
namespace {

/// Calls go on until both figures are reached.
struct Effort {
  size_t calls;
  double milliseconds;
};

constexpr Effort warm_up{2, 100};
constexpr Effort default_effort{5, 1000};

/// The time of each call, sorted.
std::vector<double> time_calls(Program& program, std::span<const HostTensor> inputs, Effort effort) {
  std::vector<double> times;
  for (const Stopwatch whole; times.size() < effort.calls || whole.milliseconds() < effort.milliseconds;) {
    const Stopwatch call;
    program.session.call_borrowed(inputs, program.options.method);
    times.push_back(call.milliseconds());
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

}  // namespace

void bench_command(const Invocation& invocation) {
  Program program = load_program(invocation);
  const Options& options = program.options;
  const std::vector<HostTensor> inputs = program.inputs_to_time();

  time_calls(program, inputs, warm_up);
  const uint64_t peak = peak_resident_bytes();  // Before the list of times grows.
  const Effort effort = options.repeat > 0 ? Effort{static_cast<size_t>(options.repeat), 0} : default_effort;
  const std::vector<double> times = time_calls(program, inputs, effort);
  const double median = quantile(times, 0.5);
  const double p90 = quantile(times, 0.9);
  const int threads = thread_count(options);

  if (options.json) {
    JsonWriter json;
    json.begin_object().member("median_ms", median).member("p90_ms", p90).member("min_ms", times[0]);
    json.member("load_ms", program.load_ms).member("peak_rss_bytes", peak);
    print(json.member("calls", times.size()).member("threads", threads).end().text());
  } else {
    print(fmt::format("median {:.4g} ms, p90 {:.4g} ms, fastest {:.4g} ms ({} on {})\nload {:.4g} ms, peak memory {}\n",
                      median, p90, times[0], counted(times.size(), "call"), counted(threads, "thread"), program.load_ms,
                      byte_count(peak)));
  }
}

}  // namespace taper::cli
