#include "taper/inspect/dump.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::inspect {
namespace {

// The names that ExecuTorch's runtime gives its events.
constexpr std::string_view call_run = "Execute";
constexpr std::string_view whole_call = "Method::execute";
constexpr std::string_view kernel_call = "OPERATOR_CALL";
constexpr std::string_view delegate_call = "DELEGATE_CALL";
constexpr std::string_view kernel_prefix = "native_call_";

/// A step's metadata is this tag, its flops, and the ids of its nodes.
constexpr std::string_view step_tag = "TPST";

std::string pack_step(const Trace::Event& step) {
  return fmt::format("{}{}{}", step_tag, text_of(std::as_bytes(std::span(&step.flops, 1))),
                     text_of(std::as_bytes(std::span(step.nodes))));
}

void unpack_step(std::string_view metadata, Trace::Event& step) {
  if (!metadata.starts_with(step_tag) || metadata.size() < step_tag.size() + sizeof(step.flops)) return;
  std::memcpy(&step.flops, metadata.data() + step_tag.size(), sizeof(step.flops));
  for (size_t at = step_tag.size() + sizeof(step.flops); at + sizeof(uint32_t) <= metadata.size();
       at += sizeof(uint32_t))
    std::memcpy(&step.nodes.emplace_back(), metadata.data() + at, sizeof(uint32_t));
}

/// "native_call_add.out" for "aten::add.out".
std::string native_name(const session::InstructionInfo& instruction) {
  return fmt::format("{}{}", kernel_prefix, instruction.name.substr(instruction.name.rfind(':') + 1));
}

uint32_t checked_instruction(int32_t index, const session::MethodInfo& method) {
  require(index >= 0 && index < std::ssize(method.instructions),
          "it is a dump of another program: it has an instruction {}, and method '{}' has {}", index, method.name,
          counted(method.instructions.size(), "instruction"));
  return index;
}

void add_timing(const etdump::Timing& timing, const session::MethodInfo& method, Trace& trace) {
  if (timing.name == whole_call) {
    trace.start = timing.start;
    trace.end = timing.end;
  } else if (!timing.step.empty()) {
    Trace::Event step{checked_instruction(timing.instruction, method), timing.start, timing.end,
                      timing.step.substr(0, std::max<size_t>(timing.step.rfind(" #"), 1))};
    unpack_step(timing.metadata, step);
    trace.events.push_back(std::move(step));
  } else if (timing.name == kernel_call || timing.name == delegate_call) {
    const uint32_t index = checked_instruction(timing.instruction, method);
    require(method.instructions[index].is_delegate == (timing.name == delegate_call),
            "it is a dump of another program: instruction {} is {} here, and {} there", index,
            method.instructions[index].name, timing.name);
    trace.events.push_back({index, timing.start, timing.end});
  }
}

void add_logged(const etdump::Logged& logged, const session::MethodInfo& method, Trace& trace) {
  std::vector<HostTensor>* tensors = &trace.outputs;
  if (!logged.is_output) {
    const uint32_t index = checked_instruction(logged.instruction, method);
    const auto id = logged.delegate_id >= 0 ? std::optional<uint32_t>(logged.delegate_id) : std::nullopt;
    // A delegate's arguments come as one event each.
    const bool continues =
        !id && !trace.values.empty() && trace.values.back().instruction == index && !trace.values.back().id;
    if (!continues) trace.values.push_back({index, id});
    tensors = &trace.values.back().tensors;
  }
  tensors->insert(tensors->end(), logged.tensors.begin(), logged.tensors.end());
}

class TraceSubject final : public Subject {
 public:
  TraceSubject(std::vector<Trace> traces, const Compiled& compiled) : traces_(std::move(traces)), compiled_(compiled) {}

  void restart() override { next_ = 0; }

  session::Results call(std::span<const HostTensor> /*inputs*/, const Probe& probe) override {
    require(next_ < traces_.size(), "the dump holds {}, and there are more samples", counted(traces_.size(), "call"));
    const Trace& trace = traces_[next_++];
    require(trace.outputs.size() == compiled_.updated_inputs + compiled_.method.outputs.size(),
            "the dump holds {} of a call's {}; record it with a debug buffer", trace.outputs.size(),
            counted(compiled_.updated_inputs + compiled_.method.outputs.size(), "output"));
    for (const Trace::Values& values : trace.values) {
      if (probe) show(values, probe);
    }
    session::Results results{
        {trace.outputs.begin() + static_cast<ptrdiff_t>(compiled_.updated_inputs), trace.outputs.end()}};
    drop_none_outputs(compiled_.method, results.outputs);
    return results;
  }

  std::vector<uint32_t> ambiguous_values() const override { return {ambiguous_.begin(), ambiguous_.end()}; }

 private:
  void show(const Trace::Values& values, const Probe& probe) {
    const std::span<const HostTensor> tensors = values.tensors;
    if (values.id) {
      // Only Taper's own delegates number their values as the debug data does.
      if (tensors.size() == 1 && fits(*values.id, tensors[0])) probe(*values.id, strided(tensors[0].view()));
      return;
    }
    const MethodDebug::Node* node = compiled_.debug.find_node(compiled_.method.instructions[values.instruction].node);
    if (node == nullptr) return;
    const std::vector<uint32_t>& ids = node->results;
    const auto fitting = [&](uint32_t id, const HostTensor& tensor) { return fits(id, tensor); };
    const bool by_position =
        tensors.size() >= ids.size() && std::equal(ids.begin(), ids.end(), tensors.last(ids.size()).begin(), fitting);
    for (size_t i = 0; i < ids.size(); ++i) {
      const HostTensor* tensor = by_position ? &tensors.last(ids.size())[i] : only_match(ids[i], ids, tensors);
      if (tensor != nullptr) probe(ids[i], strided(tensor->view()));
    }
  }

  /// The tensor of this value's type, unless there are several, or another result has that type too.
  const HostTensor* only_match(uint32_t id, std::span<const uint32_t> results, std::span<const HostTensor> tensors) {
    const auto has_type = [&](const HostTensor& tensor) { return fits(id, tensor); };
    const auto found = std::find_if(tensors.begin(), tensors.end(), has_type);
    if (found == tensors.end()) return nullptr;
    if (std::count_if(tensors.begin(), tensors.end(), has_type) == 1 &&
        std::count_if(results.begin(), results.end(), [&](uint32_t other) { return fits(other, *found); }) == 1)
      return &*found;
    ambiguous_.insert(id);
    return nullptr;
  }

  /// Of a dynamic type, only the dtype is known.
  bool fits(uint32_t id, const HostTensor& tensor) const {
    const auto found = compiled_.debug.values.find(id);
    if (found == compiled_.debug.values.end()) return false;
    const std::string& type = found->second.type;
    const std::string dtype = fmt::format("{}[", tensor.dtype());
    const bool is_dynamic = type.find_first_not_of("0123456789, ]", dtype.size()) != std::string::npos;
    return is_dynamic ? type.starts_with(dtype) : type == fmt::format("{}{}", tensor.dtype(), tensor.shape());
  }

  std::vector<Trace> traces_;
  const Compiled& compiled_;
  size_t next_ = 0;
  std::set<uint32_t> ambiguous_;
};

}  // namespace

etdump::Run to_etdump(const Trace& trace, const session::MethodInfo& method) {
  etdump::Run run{std::string(call_run)};
  for (const Trace::Event& event : trace.events) {
    const session::InstructionInfo& instruction = method.instructions[event.instruction];
    const auto add = [&](std::string_view name) -> etdump::Timing& {
      return run.timings.emplace_back(
          etdump::Timing{std::string(name), static_cast<int32_t>(event.instruction), event.start, event.end});
    };
    if (!event.kernel.empty()) {
      // The Inspector takes events with the same name for repeats of one.
      const std::string name = fmt::format("{} #{}", event.kernel, run.timings.size());
      etdump::Timing& step = add("");
      step.step = name;
      step.metadata = pack_step(event);
    } else if (instruction.is_delegate) {
      add(delegate_call);
    } else if (instruction.name.find("::") != std::string::npos) {
      add(native_name(instruction));
      add(kernel_call);
    }
  }
  run.timings.push_back({std::string(whole_call), -1, trace.start, trace.end});
  for (const Trace::Values& values : trace.values) {
    const auto index = static_cast<int32_t>(values.instruction);
    if (values.id || !method.instructions[index].is_delegate) {
      run.values.push_back({values.tensors, index, values.id ? static_cast<int32_t>(*values.id) : -1});
    } else {
      for (const HostTensor& tensor : values.tensors) run.values.push_back({{tensor}, index});
    }
  }
  for (const HostTensor& output : trace.outputs) run.values.push_back({.tensors = {output}, .is_output = true});
  return run;
}

std::vector<Trace> from_etdump(std::span<const etdump::Run> runs, const session::MethodInfo& method) {
  std::vector<Trace> traces;
  for (const etdump::Run& run : runs) {
    if (run.name != call_run) continue;
    Trace& trace = traces.emplace_back();
    for (const etdump::Timing& timing : run.timings) add_timing(timing, method, trace);
    for (const etdump::Logged& logged : run.values) add_logged(logged, method, trace);
  }
  require(!traces.empty(), "the dump holds no call of a method");
  return traces;
}

std::unique_ptr<Subject> trace_subject(std::vector<Trace> traces, const Compiled& compiled) {
  return std::make_unique<TraceSubject>(std::move(traces), compiled);
}

}  // namespace taper::inspect
