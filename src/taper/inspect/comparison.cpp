#include "taper/inspect/comparison.h"

#include <algorithm>
#include <map>

#include "taper/support/text.h"

namespace taper::inspect {
namespace {

using Row = Comparison::Row;

constexpr size_t brief_rows = 20;
constexpr size_t most_names = 6;

/// JSON has no infinity, and no float is this close without being equal.
constexpr double most_snr = 400;

/// A gap measures only the elements that are finite on both sides, in tensors of one shape.
bool is_beyond_measure(const Gap& gap, const Row& row) {
  return gap.non_finite_mismatches() > 0 || (gap.count() == 0 && !row.problem.empty());
}

double finite_snr(const Gap& gap, const Row& row) {
  return is_beyond_measure(gap, row) ? -most_snr : std::clamp(gap.snr_db(), -most_snr, most_snr);
}

std::string label_of(const ir::SourceNode& source, uint32_t output) {
  return output == 0 ? source.name : fmt::format("{}[{}]", source.name, output);
}

std::string some_of(std::span<const std::string> names) {
  if (names.size() <= most_names) return join(names);
  return fmt::format("{} and {} more", join(names.last(most_names)), names.size() - most_names);
}

std::string decibels(const Gap& gap, const Row& row) {
  if (is_beyond_measure(gap, row)) return "-inf";
  return gap.max_abs() == 0 ? "exact" : fmt::format("{:.1f}", finite_snr(gap, row));
}

std::string line_of(const Row& row) {
  const Gap& gap = row.accumulated;
  const Gap::NonFinite& odd = gap.in_actual();
  return fmt::format("{} {:<30} {:>9.2e} {:>9.2e} {:>8.6f} {:>7} {:>7}  {}{}\n", row.diverges ? '!' : ' ',
                     label_of(row.source, row.output), gap.max_abs(), gap.mse(), gap.cosine(), decibels(gap, row),
                     decibels(row.own, row), location_of(row.source),
                     odd.nan + odd.infinite > 0 ? fmt::format(" ({} NaN, {} infinite)", odd.nan, odd.infinite) : "");
}

/// The divergences, the outputs, and then the largest own errors, in source order.
std::vector<const Row*> rows_to_show(const Comparison& comparison, bool detailed) {
  std::vector<const Row*> rows;
  for (const Row& row : comparison.rows) rows.push_back(&row);
  if (detailed || rows.size() <= brief_rows) return rows;
  const auto rank = [](const Row* row) {
    return std::tuple(row->diverges, row->is_model_output, row->diverges ? 0 : row->own.relative_l2());
  };
  std::stable_sort(rows.begin(), rows.end(), [&](const Row* a, const Row* b) { return rank(a) > rank(b); });
  rows.resize(brief_rows);
  std::sort(rows.begin(), rows.end());
  return rows;
}

std::string unmatched_lines(const Comparison& comparison, bool detailed) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const Comparison::Unmatched& each : comparison.unmatched) {
    const std::string reason = detailed ? each.reason : each.reason.substr(0, each.reason.find(';'));
    by_reason[reason].push_back(label_of(each.source, each.output));
  }
  std::string text;
  for (const auto& [reason, names] : by_reason)
    text += fmt::format("  unmatched: {}: {}\n", detailed ? join(names) : some_of(names), reason);
  return text;
}

void write_gap(const Gap& gap, const Row& row, JsonWriter& json) {
  json.member("max_abs", gap.max_abs()).member("mse", gap.mse()).member("snr_db", finite_snr(gap, row));
  json.member("cosine", gap.cosine()).member("nan", gap.in_actual().nan).member("inf", gap.in_actual().infinite);
  json.member("non_finite_mismatches", gap.non_finite_mismatches());
}

void write_source(const ir::SourceNode& source, uint32_t output, JsonWriter& json) {
  json.member("node", source.name).member("output", output).member("op", source.op);
  json.member("source", location_of(source)).member("module", source.module).member("index", source.index);
}

}  // namespace

const Row* Comparison::first_divergence() const {
  const auto found = std::find_if(rows.begin(), rows.end(), [](const Row& row) { return row.diverges; });
  return found != rows.end() ? &*found : nullptr;
}

std::string describe_divergence(const Row& row) {
  std::string text = fmt::format("the first divergence is output {} of {}\n  ", row.output, row.source);
  if (!row.problem.empty()) {
    text += row.problem;
  } else if (const int64_t count = row.own.non_finite_mismatches(); count > 0) {
    text += fmt::format("from the same inputs, it has {} where only one side is NaN or infinite",
                        counted(count, "element"));
  } else {
    text += fmt::format(
        "from the same inputs, it is off by {:.3g} of its size (at most {:.3g} in an element); "
        "rounding and quantization explain {:.3g}",
        row.own.relative_l2(), row.own.max_abs(), row.allowed);
  }
  if (!row.fused.empty()) text += fmt::format("\n  the program computes it together with {}", some_of(row.fused));
  return text;
}

std::string to_text(const Comparison& comparison, bool detailed) {
  std::string text = fmt::format("  {:<30} {:>9} {:>9} {:>8} {:>7} {:>7}  source\n", "node", "max abs", "mse", "cosine",
                                 "SNR dB", "own dB");
  const std::vector<const Row*> shown = rows_to_show(comparison, detailed);
  for (const Row* row : shown) text += line_of(*row);
  if (shown.size() < comparison.rows.size())
    text += fmt::format("  and {} more; --detailed lists them\n", comparison.rows.size() - shown.size());
  text += unmatched_lines(comparison, detailed);
  const auto faults =
      std::count_if(comparison.rows.begin(), comparison.rows.end(), [](const Row& row) { return row.diverges; });
  return text + fmt::format("{} compared, {} unmatched, {} diverging\n", counted(comparison.rows.size(), "value"),
                            comparison.unmatched.size(), faults);
}

void write_members(const Comparison& comparison, JsonWriter& json) {
  json.key("rows").begin_array();
  for (const Row& row : comparison.rows) {
    write_source(row.source, row.output, json.begin_object());
    write_gap(row.accumulated, row, json);
    write_gap(row.own, row, json.key("own").begin_object());
    json.end().member("allowed", row.allowed).member("diverges", row.diverges).member("problem", row.problem);
    json.member("probed", row.probed).key("fused").array(row.fused).end();
  }
  json.end().key("unmatched").begin_array();
  for (const Comparison::Unmatched& each : comparison.unmatched) {
    write_source(each.source, each.output, json.begin_object());
    json.member("reason", each.reason).end();
  }
  json.end().key("first_divergence");
  const Row* first = comparison.first_divergence();
  first != nullptr ? json.value(first->source.name) : json.null();
  json.member("probing_changed_outputs", !comparison.probing_effect.empty());
}

}  // namespace taper::inspect
