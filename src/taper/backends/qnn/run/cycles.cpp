#include "taper/backends/qnn/run/cycles.h"

#include <algorithm>
#include <charconv>

#include "taper/onnx/format/names.h"

namespace taper::backends::qnn {
namespace {

enum Column : uint8_t { timestamp, message, amount, unit, source, level, identifier, column_count };

/// Takes the text up to the separator, or all of it.
std::string_view take(std::string_view& text, char separator) {
  const std::string_view front = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), front.size() + 1));
  return front;
}

}  // namespace

std::vector<Step> read_steps(std::string_view rows) {
  std::vector<Step> steps;
  while (!rows.empty()) {
    std::string_view row = take(rows, '\n'), cells[column_count];
    for (std::string_view& cell : cells) cell = take(row, ',');
    if (cells[message] != "NODE" || cells[unit] != "CYCLES") continue;
    // "n12_0_conv2d_token_1:OpId_26 (cycles)", or "Transpose_token_4:OpId_18 (cycles)"
    const std::string_view name = cells[identifier];
    Step& step = steps.emplace_back(Step{onnx::node_id_in(name), "htp"});
    if (!step.node) step.kernel = std::string(name.substr(0, name.find_first_of("_: "))) + " htp";
    std::from_chars(cells[amount].data(), cells[amount].data() + cells[amount].size(), step.cycles);
  }
  return steps;
}

}  // namespace taper::backends::qnn
