#include "taper/quantize/summary.h"

#include <algorithm>

#include "taper/support/json_writer.h"
#include "taper/support/text.h"

namespace taper::quantize {
namespace {

constexpr size_t max_kept_lines = 10;

std::string noise_line(const Summary& summary) {
  if (summary.outputs.empty()) return fmt::format("  SNR        not measured: {}\n", summary.unmeasured);
  const OutputNoise& worst = *std::min_element(summary.outputs.begin(), summary.outputs.end(),
                                               [](const auto& a, const auto& b) { return a.snr_db < b.snr_db; });
  const std::string which = summary.outputs.size() > 1
                                ? fmt::format(" (output {}, the worst of {})", worst.output, summary.outputs.size())
                                : "";
  return fmt::format(
      "  SNR        {:.1f} dB against float{}, on {}\n", worst.snr_db, which,
      counted(summary.measured_samples, summary.calibration_samples > 0 ? "calibration sample" : "sample"));
}

std::string kept_lines(const std::vector<Summary::Kept>& kept) {
  if (kept.empty()) return "";
  std::string lines;
  int64_t bytes = 0;
  double share = 0;
  for (size_t i = 0; i < kept.size(); ++i) {
    const Summary::Kept& layer = kept[i];
    bytes += layer.added_bytes;
    share += layer.work_share;
    if (i >= max_kept_lines) continue;
    lines += fmt::format("    {} ({}){}: gives {:.1f} dB\n", layer.node, layer.op,
                         layer.source.empty() ? "" : " at " + layer.source, layer.snr_db);
  }
  if (kept.size() > max_kept_lines)
    lines += fmt::format("    and {} more; --report lists them all\n", kept.size() - max_kept_lines);
  return fmt::format("  in float   {} for --min-snr, at a cost of {} and {:.1f}% of the multiply-adds\n{}",
                     counted(kept.size(), "layer"), byte_count(std::max<int64_t>(bytes, 0)), 100 * share, lines);
}

}  // namespace

std::string to_text(const Summary& summary) {
  const std::string samples =
      summary.calibration_samples > 0 ? ", calibrated on " + counted(summary.calibration_samples, "sample") : "";
  return fmt::format("  quantized  {} of {}{} to {}{}: weights from {} to {}\n{}{}", summary.quantized_layers,
                     counted(summary.layers, "layer"), summary.method == "forward" ? "" : " of " + summary.method,
                     summary.scheme, samples, byte_count(summary.bytes_before), byte_count(summary.bytes_after),
                     noise_line(summary), kept_lines(summary.kept));
}

void write_json(const Summary& summary, JsonWriter& json) {
  json.begin_object().member("method", summary.method).member("scheme", summary.scheme);
  json.member("layers", summary.layers).member("quantized_layers", summary.quantized_layers);
  json.member("bytes_before", summary.bytes_before).member("bytes_after", summary.bytes_after);
  json.member("calibration_samples", summary.calibration_samples).member("measured_samples", summary.measured_samples);
  json.key("outputs").begin_array();
  for (const auto& [output, snr_db] : summary.outputs)
    json.begin_object().member("output", output).member("snr_db", snr_db).end();
  json.end().key("kept").begin_array();
  for (const Summary::Kept& layer : summary.kept) {
    json.begin_object().member("node", layer.node).member("op", layer.op).member("source", layer.source);
    json.member("added_bytes", layer.added_bytes).member("work_share", layer.work_share);
    json.member("snr_db", layer.snr_db).end();
  }
  json.end().end();
}

}  // namespace taper::quantize
