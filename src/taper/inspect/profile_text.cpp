#include <algorithm>

#include "taper/inspect/profile.h"
#include "taper/support/text.h"

namespace taper::inspect {
namespace {

using Row = Profile::Row;

constexpr size_t brief_lines = 12;

/// Some rows under one name.
struct Total {
  std::string name;
  double ms = 0;
  uint64_t flops = 0;
  size_t steps = 0;
  uint64_t cycles = 0;
};

double gflops(uint64_t flops, double ms) { return ms > 0 ? static_cast<double>(flops) / ms / 1e6 : 0; }

std::vector<Total> slowest_first(std::vector<Total> totals) {
  std::stable_sort(totals.begin(), totals.end(), [](const Total& a, const Total& b) { return a.ms > b.ms; });
  return totals;
}

/// `names_of` gives the totals that a row counts toward.
std::vector<Total> totals_by(const Profile& profile, std::vector<std::string> (*names_of)(const Row&)) {
  std::map<std::string, Total> by_name;
  for (const Row& row : profile.rows) {
    for (const std::string& name : names_of(row)) {
      Total& total = by_name[name];
      total = {name, total.ms + row.ms, total.flops + row.flops, total.steps + 1, total.cycles + row.cycles};
    }
  }
  std::vector<Total> totals;
  totals.reserve(by_name.size());
  for (const auto& [name, total] : by_name) totals.push_back(total);
  return slowest_first(totals);
}

std::vector<std::string> operator_of(const Row& row) { return {row.op}; }

/// The row's module, and each that contains it.
std::vector<std::string> modules_of(const Row& row) {
  std::vector<std::string> modules;
  const std::string path = row.source ? row.source->module : "";
  for (size_t end = 0; end < path.size();) {
    end = std::min(path.find('.', end + 1), path.size());
    modules.push_back(path.substr(0, end));
  }
  return modules;
}

std::vector<Total> steps_of(const Profile& profile) {
  std::vector<Total> steps;
  for (const Row& row : profile.rows) {
    const std::string where = row.source ? fmt::format("{}  {}", row.source->name, location_of(*row.source)) : "";
    steps.push_back(
        {where.empty() ? row.kernel : fmt::format("{:<34} {}", row.kernel, where), row.ms, row.flops, 1, row.cycles});
  }
  return slowest_first(steps);
}

std::string table(std::string_view title, const std::vector<Total>& totals, const Profile& profile, bool detailed) {
  if (totals.empty()) return "";
  const bool has_cycles = std::ranges::any_of(profile.rows, [](const Row& row) { return row.cycles > 0; });
  const auto with_cycles = [&](const auto& cycles, std::string_view name) {
    return has_cycles ? fmt::format("{:>10}  {}", cycles, name) : std::string(name);
  };
  constexpr std::string_view layout = "{:>9} {:>6} {:>8} {:>5}  {}\n";
  std::string text = "\n" + fmt::format(layout, "ms", "share", "GFLOP/s", "peak", with_cycles("cycles", title));
  const size_t shown = detailed ? totals.size() : std::min(totals.size(), brief_lines);
  for (const Total& total : std::span(totals).first(shown)) {
    const double speed = gflops(total.flops, total.ms);
    text += fmt::format(
        layout, fmt::format("{:.3f}", total.ms),
        fmt::format("{:.1f}%", profile.total_ms > 0 ? 100 * total.ms / profile.total_ms : 0),
        speed > 0 ? fmt::format("{:.1f}", speed) : "",
        speed > 0 && profile.peak_gflops > 0 ? fmt::format("{:.0f}%", 100 * speed / profile.peak_gflops) : "",
        with_cycles(total.cycles > 0 ? std::to_string(total.cycles) : "",
                    total.steps > 1 ? fmt::format("{} ({} steps)", total.name, total.steps) : total.name));
  }
  return shown < totals.size() ? text + fmt::format("{:33}and {} more\n", "", totals.size() - shown) : text;
}

void write_speed(double ms, uint64_t flops, const Profile& profile, JsonWriter& json) {
  json.member("ms", ms).member("flops", flops).member("gflops", gflops(flops, ms)).key("share_of_peak");
  profile.peak_gflops > 0 ? json.value(gflops(flops, ms) / profile.peak_gflops) : json.null();
}

void write_totals(std::string_view name, const std::vector<Total>& totals, const Profile& profile, JsonWriter& json) {
  json.begin_array();
  for (const Total& total : totals) {
    write_speed(total.ms, total.flops, profile, json.begin_object().member(name, total.name));
    json.member("cycles", total.cycles).member("steps", total.steps).end();
  }
  json.end();
}

void write_identity(const Row& row, JsonWriter& json) {
  const ir::SourceNode source = row.source.value_or(ir::SourceNode());
  json.member("node", source.name).member("op", row.op).member("kernel", row.kernel).member("backend", row.backend);
  json.member("module", source.module).member("source", location_of(source)).key("nodes").array(row.nodes);
}

}  // namespace

std::string to_text(const Profile& profile, bool detailed) {
  std::string text = fmt::format("{:.4g} ms a call (median of {})", profile.total_ms, profile.calls);
  if (!profile.rows.empty()) text += fmt::format(", {:.3g} ms of it outside delegates", profile.outside_delegates_ms);
  if (profile.peak_gflops > 0) text += fmt::format("; the CPU's peak is {:.0f} GFLOP/s", profile.peak_gflops);
  return text + "\n" + table("kernel, and source node", steps_of(profile), profile, detailed) +
         table("operator", totals_by(profile, operator_of), profile, detailed) +
         table("module, with those inside it", totals_by(profile, modules_of), profile, detailed);
}

void write_members(const Profile& profile, JsonWriter& json) {
  json.member("total_ms", profile.total_ms).key("outside_delegates_ms");
  profile.rows.empty() ? json.null() : json.value(profile.outside_delegates_ms);
  json.member("calls", profile.calls).key("peak_gflops");
  profile.peak_gflops > 0 ? json.value(profile.peak_gflops) : json.null();
  json.key("rows").begin_array();
  for (const Row& row : profile.rows) {
    write_identity(row, json.begin_object());
    write_speed(row.ms, row.flops, profile, json);
    json.member("cycles", row.cycles).end();
  }
  write_totals("op", totals_by(profile, operator_of), profile, json.end().key("operators"));
  write_totals("module", totals_by(profile, modules_of), profile, json.key("modules"));
}

std::string to_perfetto(const Trace& trace, const Compiled& compiled) {
  JsonWriter json;
  const auto begin_slice = [&](std::string_view name, uint64_t start, uint64_t end) {
    const auto microseconds = [](uint64_t from, uint64_t to) {
      return static_cast<double>(static_cast<int64_t>(to - from)) / 1e3;
    };
    json.begin_object().member("name", name).member("ph", "X").member("pid", 1).member("tid", 1);
    json.member("ts", microseconds(trace.start, start)).member("dur", microseconds(start, end));
  };
  json.begin_object().member("displayTimeUnit", "ns").key("traceEvents").begin_array();
  begin_slice(compiled.method.name, trace.start, trace.end);
  json.end();
  for (const Trace::Event& event : trace.events) {
    const Row row = describe_event(event, compiled);
    begin_slice(row.source ? row.source->name : row.kernel, event.start, event.end);
    write_identity(row, json.key("args").begin_object());
    json.member("flops", event.flops).member("cycles", event.cycles).end().end();
  }
  return json.end().end().text();
}

}  // namespace taper::inspect
