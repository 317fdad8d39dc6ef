#include "taper/compiler/report.h"

#include <algorithm>
#include <cmath>

#include "taper/support/json_writer.h"
#include "taper/support/text.h"

namespace taper::compiler {
namespace {

constexpr size_t max_fallback_lines = 10;

std::string partition_lines(const Report& report) {
  std::map<std::string, std::pair<size_t, size_t>> totals;
  for (const Report::Partition& partition : report.partitions) {
    ++totals[partition.backend].first;
    totals[partition.backend].second += partition.nodes.size();
  }
  std::string text;
  for (const auto& [backend, total] : totals) {
    text += fmt::format("  delegated  {} in {} to {}\n", counted(total.second, "source node"),
                        counted(total.first, "partition"), backend);
  }
  return totals.empty() ? "  delegated  nothing\n" : text;
}

std::string figure_text(const partition::Figure& figure) {
  if (figure.key.ends_with("_bytes")) return fmt::format("{:.1f} KiB {}", figure.value / 1024, figure.label);
  if (figure.value == std::floor(figure.value)) return fmt::format("{:.0f} {}", figure.value, figure.label);
  return fmt::format("{:.4g} {}", figure.value, figure.label);
}

/// The vendors' figures for all partitions together, and the back ends' notes.
std::string back_end_lines(const Report& report) {
  std::vector<partition::Figure> totals;
  for (const Report::Partition& partition : report.partitions) {
    for (const partition::Figure& figure : partition.figures) {
      const auto total = std::ranges::find(totals, figure.key, &partition::Figure::key);
      if (total == totals.end()) {
        totals.push_back(figure);
      } else {
        const bool adds = figure.total == partition::Figure::Total::sum;
        total->value = adds ? total->value + figure.value : std::max(total->value, figure.value);
      }
    }
  }
  std::vector<std::string> figures;
  std::ranges::transform(totals, std::back_inserter(figures), figure_text);
  std::string text = figures.empty() ? "" : fmt::format("  estimated  {}\n", join(figures));
  for (const std::string& note : report.notes) text += fmt::format("  note       {}\n", note);
  return text;
}

/// One line for each operator and reason.
std::string fallback_lines(const Report& report) {
  if (report.fallbacks.empty()) return "";
  std::vector<std::pair<const Report::Fallback*, size_t>> kinds;
  std::map<std::string, size_t> kind_of;
  for (const Report::Fallback& fallback : report.fallbacks) {
    const auto [entry, is_new] = kind_of.try_emplace(fallback.op + fallback.reason, kinds.size());
    if (is_new) kinds.emplace_back(&fallback, 0);
    ++kinds[entry->second].second;
  }
  std::string text = fmt::format("  fallbacks  {}\n", counted(report.fallbacks.size(), "source node"));
  for (const auto& [first, count] : std::span(kinds).first(std::min(kinds.size(), max_fallback_lines))) {
    text += fmt::format("    {} ({}){}{}: {}\n", first->node, first->op,
                        first->source.empty() ? "" : " at " + first->source,
                        count > 1 ? fmt::format(", and {} more", count - 1) : "", first->reason);
  }
  if (kinds.size() > max_fallback_lines)
    text += fmt::format("    and {} more kinds; --report lists them all\n", kinds.size() - max_fallback_lines);
  return text;
}

std::string firmware_line(const Report& report) {
  if (!report.firmware) return "";
  const Report::Firmware& firmware = *report.firmware;
  return fmt::format("  firmware   an arena of exactly {} bytes on a 32-bit machine, a program of {} bytes, {}\n",
                     report.arena_bytes, firmware.program_bytes, counted(firmware.kernels.size(), "kernel"));
}

}  // namespace

std::string summary(const Report& report) {
  size_t operators = 0;
  for (const auto& [name, count] : report.operators) operators += count;
  std::string verified;
  for (const std::string& line : report.verified) verified += fmt::format("  verified   {}\n", line);
  std::string quantized;
  for (const quantize::Summary& method : report.quantization) quantized += to_text(method);
  return fmt::format("compiled {} to {} for {} in {:.0f} ms\n{}{}{}  memory     {} of weights, {} of arena\n{}",
                     counted(report.source_nodes, "source node"), counted(operators, "operator"), report.target,
                     report.seconds * 1e3, quantized, partition_lines(report) + back_end_lines(report),
                     fallback_lines(report), byte_count(report.weights_bytes), byte_count(report.arena_bytes),
                     firmware_line(report) + verified);
}

std::string to_json(const Report& report) {
  JsonWriter json;
  json.begin_object().member("target", report.target).key("operators").begin_object();
  for (const auto& [name, count] : report.operators) json.member(name, count);
  json.end().key("quantization").begin_array();
  for (const quantize::Summary& method : report.quantization) write_json(method, json);
  json.end().key("partitions").begin_array();
  for (const auto& [method, backend, nodes, inputs, outputs, figures, replacement_map] : report.partitions) {
    json.begin_object()
        .member("method", method)
        .member("backend", backend)
        .member("inputs", inputs)
        .member("outputs", outputs);
    json.key("replacement_map").array(replacement_map);
    json.key("figures").begin_object();
    for (const partition::Figure& figure : figures) json.member(figure.key, figure.value);
    json.end().key("nodes").array(nodes).end();
  }
  json.end().key("fallbacks").begin_array();
  for (const auto& [method, node, op, reason, source] : report.fallbacks) {
    json.begin_object()
        .member("method", method)
        .member("node", node)
        .member("op", op)
        .member("reason", reason)
        .member("source", source)
        .end();
  }
  json.end().key("memory").begin_object();
  json.member("weights_bytes", report.weights_bytes).member("arena_bytes", report.arena_bytes).end();
  if (report.firmware) {
    const auto& [files, kernels, backends, program_bytes, planned_bytes] = *report.firmware;
    json.key("firmware").begin_object().member("program_bytes", program_bytes).member("planned_bytes", planned_bytes);
    json.key("kernels").array(kernels).key("backends").array(backends).key("files").array(files).end();
  }
  json.key("notes").array(report.notes).key("verified").array(report.verified);
  return json.key("warnings").array(report.warnings).end().text();
}

}  // namespace taper::compiler
