#include "taper/inspect/measure/trace.h"

#include <chrono>

namespace taper::inspect {
namespace {

uint64_t now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

class Recorder final : public runtime::Tracer {
 public:
  Recorder(session::Session& session, const session::MethodInfo& method, bool with_values, Trace& trace)
      : session_(session), method_(method), with_values_(with_values), trace_(trace) {
    session.set_tracer(this);
  }
  Recorder(const Recorder&) = delete;
  ~Recorder() {
    session_.set_tracer(nullptr);
    trace_.events.resize(count_);
  }

  void begin_instruction(uint32_t index) override {
    instruction_ = index;
    first_step_ = count_;
    instruction_start_ = now();
  }

  void end_instruction(uint32_t index, EValue::List args) override {
    add_event(instruction_start_, {});
    spread_counted_steps();
    if (!with_values_ || args.empty()) return;
    const session::InstructionInfo& instruction = method_.instructions[index];
    if (!instruction.is_delegate) args = args.back()->kind() == EValue::Kind::list ? args.back()->list() : args.last(1);
    Trace::Values values{index};
    for (const EValue* arg : args) {
      if (arg->kind() == EValue::Kind::tensor) values.tensors.push_back(HostTensor::copy_of(arg->tensor()));
    }
    if (!values.tensors.empty()) trace_.values.push_back(std::move(values));
  }

  void begin_step() override { step_start_ = now(); }
  void end_step(const runtime::DelegateStep& step) override { add_event(step_start_, step); }

  bool wants_values() const override { return with_values_; }
  void value(uint32_t id, const StridedView& view) override {
    trace_.values.push_back({instruction_, id, {HostTensor::copy_of(view)}});
  }

 private:
  void add_event(uint64_t start, const runtime::DelegateStep& step) {
    const uint64_t end = now();
    if (count_ == trace_.events.size()) trace_.events.emplace_back();
    Trace::Event& event = trace_.events[count_++];
    event.instruction = instruction_;
    event.start = start;
    event.end = end;
    event.kernel = step.kernel;
    event.nodes.assign(step.nodes.begin(), step.nodes.end());
    event.flops = step.flops;
    event.cycles = step.cycles;
  }

  void spread_counted_steps() {
    const Trace::Event& whole = trace_.events[count_ - 1];
    const std::span<Trace::Event> steps = std::span(trace_.events).subspan(first_step_, count_ - 1 - first_step_);
    double all = 0, done = 0;
    for (const Trace::Event& step : steps) all += static_cast<double>(step.cycles);
    if (all == 0) return;
    const auto time = [&] {
      return whole.start + static_cast<uint64_t>(static_cast<double>(whole.end - whole.start) * done / all);
    };
    for (Trace::Event& step : steps) {
      step.start = time();
      done += static_cast<double>(step.cycles);
      step.end = time();
    }
  }

  session::Session& session_;
  const session::MethodInfo& method_;
  bool with_values_;
  Trace& trace_;
  size_t count_ = 0, first_step_ = 0;
  uint32_t instruction_ = 0;
  uint64_t instruction_start_ = 0, step_start_ = 0;
};

}  // namespace

const session::Results& trace_call(session::Session& session, const session::MethodInfo& method,
                                   std::span<const HostTensor> inputs, bool with_values, Trace& trace) {
  trace.values.clear();
  trace.outputs.clear();
  Recorder recorder(session, method, with_values, trace);
  trace.start = now();
  const session::Results& results = session.call_borrowed(inputs, method.name);
  trace.end = now();
  if (!with_values) return results;
  for (const session::UpdatedInput& updated : results.updated_inputs)
    trace.outputs.push_back(HostTensor::copy_of(updated.value.view()));
  for (const HostTensor& output : results.outputs) trace.outputs.push_back(HostTensor::copy_of(output.view()));
  return results;
}

}  // namespace taper::inspect
