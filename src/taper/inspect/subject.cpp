#include "taper/inspect/subject.h"

#include <exception>
#include <utility>

#include "taper/reference/caller.h"
#include "taper/support/error.h"

namespace taper::inspect {
namespace {

/// Shows a probe the results of each instruction, and the values inside delegates.
class ProbingTracer final : public runtime::Tracer {
 public:
  ProbingTracer(session::Session& session, const Compiled& compiled, const Probe& probe)
      : session_(session), compiled_(compiled), probe_(probe) {
    if (probe) session.set_tracer(this);
  }
  ProbingTracer(const ProbingTracer&) = delete;
  ~ProbingTracer() { session_.set_tracer(nullptr); }

  void begin_instruction(uint32_t /*index*/) override {}
  void begin_step() override {}
  void end_step(const runtime::DelegateStep& /*step*/) override {}
  bool wants_values() const override { return true; }

  void end_instruction(uint32_t index, EValue::List args) override {
    const session::InstructionInfo& instruction = compiled_.method.instructions[index];
    const MethodDebug::Node* node = compiled_.debug.find_node(instruction.node);
    if (node == nullptr || args.empty()) return;
    // A kernel's last argument repeats its results, as a list if there are several.
    if (!instruction.is_delegate && args.back()->kind() == EValue::Kind::list) args = args.back()->list();
    if (args.size() < node->results.size()) return;
    args = args.last(node->results.size());
    for (size_t i = 0; i < args.size(); ++i) {
      if (args[i]->kind() == EValue::Kind::tensor) value(node->results[i], strided(args[i]->tensor()));
    }
  }

  // No exception may pass through the runtime.
  void value(uint32_t id, const StridedView& view) override {
    try {
      if (!failure_) probe_(id, view);
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  session::Session& session_;
  const Compiled& compiled_;
  const Probe& probe_;
  std::exception_ptr failure_;
};

class ProgramSubject final : public Subject {
 public:
  ProgramSubject(session::Session& session, const Compiled& compiled) : session_(session), compiled_(compiled) {}

  void restart() override { session_.reset_state(); }

  session::Results call(std::span<const HostTensor> inputs, const Probe& probe) override {
    ProbingTracer tracer(session_, compiled_, probe);
    session::Results results = session_.call(inputs, compiled_.method.name);
    tracer.rethrow_failure();
    drop_none_outputs(compiled_.method, results.outputs);
    return results;
  }

 private:
  session::Session& session_;
  const Compiled& compiled_;
};

class GraphSubject final : public Subject {
 public:
  explicit GraphSubject(ir::Method method) : method_(std::move(method)), caller_(method_, *method_.graph) {}

  void restart() override { caller_.reset_state(); }

  session::Results call(std::span<const HostTensor> inputs, const Probe& probe) override {
    const auto observer = [&](const ir::Node& node, const reference::Tensors&, const reference::Tensors& results) {
      for (size_t i = 0; probe && i < results.size(); ++i) probe(node.results()[i].id(), strided(results[i].view()));
    };
    auto [outputs, updated_inputs] = caller_.call({inputs.begin(), inputs.end()}, observer);
    session::Results results{std::move(outputs)};
    for (const auto& [index, value] : updated_inputs) results.updated_inputs.push_back({index, value});
    return results;
  }

 private:
  ir::Method method_;
  reference::Caller caller_;
};

class OutputsSubject final : public Subject {
 public:
  explicit OutputsSubject(std::vector<std::vector<HostTensor>> outputs) : outputs_(std::move(outputs)) {}

  void restart() override { next_ = 0; }
  session::Results call(std::span<const HostTensor> /*inputs*/, const Probe& /*probe*/) override {
    return {outputs_.at(next_++)};
  }

 private:
  std::vector<std::vector<HostTensor>> outputs_;
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Subject> program_subject(session::Session& session, const Compiled& compiled) {
  return std::make_unique<ProgramSubject>(session, compiled);
}

std::unique_ptr<Subject> graph_subject(ir::Method method) { return std::make_unique<GraphSubject>(std::move(method)); }

std::unique_ptr<Subject> outputs_subject(std::vector<std::vector<HostTensor>> outputs) {
  return std::make_unique<OutputsSubject>(std::move(outputs));
}

StridedView strided(const Tensor& tensor) {
  return {tensor.dtype(), tensor.shape(), tensor.shape().contiguous_strides(), tensor.data()};
}

void drop_none_outputs(const session::MethodInfo& method, std::vector<HostTensor>& outputs) {
  for (size_t i = std::min(outputs.size(), method.outputs.size()); i-- > 0;) {
    if (method.outputs[i].type == "None") outputs.erase(outputs.begin() + static_cast<ptrdiff_t>(i));
  }
}

}  // namespace taper::inspect
