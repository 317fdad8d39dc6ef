#include "taper/inspect/profile.h"

#include <algorithm>

#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::inspect {
namespace {

double milliseconds(uint64_t start, uint64_t end) { return end > start ? static_cast<double>(end - start) / 1e6 : 0; }

double median(std::vector<double> times) {
  if (times.empty()) return 0;
  std::nth_element(times.begin(), times.begin() + std::ssize(times) / 2, times.end());
  return times[times.size() / 2];
}

/// Of the nodes that were merged into `node`, the one whose operator is spelled most like its own: the convolution, and
/// not the batch norm that was folded into it.
std::optional<ir::SourceNode> main_source(const MethodDebug::Node& node, const MethodDebug& debug) {
  const auto likeness = [&](uint32_t index) {
    const std::string& op = debug.sources[index].node.op;
    return std::mismatch(op.begin(), op.end(), node.op.begin(), node.op.end()).first - op.begin();
  };
  const auto best = std::max_element(node.covers.rbegin(), node.covers.rend(),
                                     [&](uint32_t a, uint32_t b) { return likeness(a) < likeness(b); });
  return best != node.covers.rend() ? std::optional(debug.sources[*best].node) : std::nullopt;
}

}  // namespace

Profile::Row describe_event(const Trace::Event& event, const Compiled& compiled) {
  const auto& instructions = compiled.method.instructions;
  require(event.instruction < instructions.size(), "the trace has an instruction {}, but the program has only {}",
          event.instruction, counted(instructions.size(), "instruction"));
  const session::InstructionInfo& instruction = instructions[event.instruction];
  const bool is_step = !event.kernel.empty();
  const std::string& kernel = is_step ? event.kernel : instruction.name;
  Profile::Row row{kernel.substr(0, kernel.find(' ')), kernel, instruction.is_delegate ? instruction.name : ""};

  std::vector<uint32_t> ids = event.nodes;
  if (!is_step && instruction.node) ids.push_back(*instruction.node);
  const MethodDebug::Node* head = nullptr;
  for (const uint32_t id : ids) {
    const MethodDebug::Node* node = compiled.debug.find_node(id);
    if (node == nullptr) continue;
    if (head == nullptr || head->op.find("quantize") != std::string::npos) head = node;
    for (const uint32_t index : node->covers) {
      const std::string& name = compiled.debug.sources[index].node.name;
      if (std::find(row.nodes.begin(), row.nodes.end(), name) == row.nodes.end()) row.nodes.push_back(name);
    }
  }
  if (head != nullptr && (is_step || !instruction.is_delegate)) {
    row.op = head->op;
    row.source = main_source(*head, compiled.debug);
  }
  return row;
}

void Profiler::add(const Trace& trace) {
  const size_t call = total_ms_.size();
  double in_delegates = 0;
  size_t steps = 0;
  for (const Trace::Event& event : trace.events) {
    const bool is_step = !event.kernel.empty();
    const size_t place = is_step ? steps++ : std::exchange(steps, 0);
    const double ms = milliseconds(event.start, event.end);
    if (is_step || place == 0) {
      const auto [entry, is_new] = rows_.try_emplace({event.instruction, place});
      Timed& timed = entry->second;
      if (is_new) timed.row = describe_event(event, compiled_);
      if (timed.ms.size() <= call) timed.row.flops = timed.row.cycles = 0;
      timed.ms.resize(call + 1);
      timed.ms[call] += ms;
      timed.row.flops += event.flops;
      timed.row.cycles += event.cycles;
    }
    if (!is_step && (place > 0 || compiled_.method.instructions[event.instruction].is_delegate)) in_delegates += ms;
  }
  total_ms_.push_back(milliseconds(trace.start, trace.end));
  outside_ms_.push_back(std::max(0.0, total_ms_.back() - in_delegates));
}

Profile Profiler::finish(double peak_gflops) const {
  Profile profile{total_ms_.size(), median(total_ms_), median(outside_ms_), peak_gflops};
  for (const auto& [place, timed] : rows_) profile.rows.emplace_back(timed.row).ms = median(timed.ms);
  return profile;
}

}  // namespace taper::inspect
