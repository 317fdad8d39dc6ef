#include "taper/backends/neutron/host/loader.h"

#include <numeric>

#include "taper/backends/neutron/format/host_blob.h"
#include "taper/backends/neutron/host/call.h"
#include "taper/backends/neutron/payload/payload.h"
#include "taper/support/error_context.h"
#include "taper/support/status_of.h"
#include "taper/support/text.h"

namespace taper::backends {
namespace neutron {
namespace {

Status guarded(const std::function<void()>& work) {
  const Status status = status_of(Code::invalid_program, work);
  return status.ok() ? status : status.within({"Neutron partition"});
}

Step step_for(const Call& call) {
  for (const auto family : {layer_step, arithmetic_step, movement_step}) {
    if (Step step = family(call)) return step;
  }
  refuse("there is no kernel for it");
}

class HostDelegate final : public runtime::Delegate {
 public:
  HostDelegate(const runtime::DelegateSource& source, Allocator& allocator)
      : traced_(read_host_blob(source.blob)), memory_(model_, allocator) {
    for (const tflite::Id input : model_.inputs) memory_.allocate(input);
    for (size_t i = 0; i < model_.operators.size(); ++i) {
      const tflite::Operator& op = model_.operators[i];
      within(op.name(), [&] { prepare(op, traced_.provenance[i]); });
    }
    for (const tflite::Id output : model_.outputs) require(!memory_[output].empty(), "an output is never computed");
    require_arguments(source.args);
  }

  Status run(EValue::List args, runtime::Tracer* tracer) override {
    return guarded([&] {
      require_arguments(args);
      auto arg = args.begin();
      for (const tflite::Id input : model_.inputs)
        std::copy_n((*arg++)->tensor().data<int8_t>(), memory_[input].size(), memory_[input].begin());
      for (size_t i = 0; i < steps_.size(); ++i)
        tracer != nullptr ? run_traced(steps_[i], i, *tracer) : steps_[i].run();
      for (const tflite::Id output : model_.outputs) {
        Tensor& tensor = (*arg++)->tensor();
        check(tensor.resize(Shape(model_.tensors[output].shape)));
        std::copy(memory_[output].begin(), memory_[output].end(), tensor.data<int8_t>());
      }
    });
  }

 private:
  struct Prepared {
    Step run;
    std::string kernel;
    /// The graph's values that its result holds.
    std::vector<StridedView> values;
  };

  void prepare(const tflite::Operator& op, const Provenance& provenance) {
    Prepared step{step_for(Call(model_, op, memory_)), op.name() + " on the host"};
    const Shape shape(model_.tensors[op.outputs[0]].shape), strides = shape.contiguous_strides();
    Sizes axes(shape.rank());
    std::iota(axes.begin(), axes.end(), 0);
    for (const auto& [id, order] : provenance.values) {
      require(std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end()), "its debug data is damaged");
      StridedView view{DType::i8, shape, strides, memory_[op.outputs[0]].data()};
      for (int i = 0; i < shape.rank(); ++i) {
        view.shape[static_cast<int>(order[i])] = shape[i];
        view.strides[static_cast<int>(order[i])] = strides[i];
      }
      step.values.push_back(view);
    }
    steps_.push_back(std::move(step));
  }

  void run_traced(const Prepared& step, size_t index, runtime::Tracer& tracer) const {
    const Provenance& provenance = traced_.provenance[index];
    tracer.begin_step();
    step.run();
    tracer.end_step({step.kernel, provenance.nodes});
    for (size_t i = 0; tracer.wants_values() && i < step.values.size(); ++i)
      tracer.value(provenance.values[i].id, step.values[i]);
  }

  void require_arguments(EValue::List args) const {
    const size_t inputs = model_.inputs.size();
    require(args.size() == inputs + model_.outputs.size(), "it has {} and {}, but is called with {}",
            counted(inputs, "input"), counted(model_.outputs.size(), "output"), counted(args.size(), "argument"));
    for (size_t i = 0; i < args.size(); ++i) {
      const Shape shape(model_.tensors[i < inputs ? model_.inputs[i] : model_.outputs[i - inputs]].shape);
      require(args[i]->kind() == EValue::Kind::tensor && args[i]->tensor().dtype() == DType::i8 &&
                  args[i]->tensor().shape() == shape,
              "argument {} is not an int8 tensor of the shape {}", i, shape);
    }
  }

  TracedModel traced_;
  const tflite::Model& model_ = traced_.model;
  Memory memory_;
  std::vector<Prepared> steps_;
};

}  // namespace
}  // namespace neutron

std::string_view NeutronHostLoader::id() const { return neutron::host_backend_id; }

Result<runtime::Delegate*> NeutronHostLoader::load(const runtime::DelegateSource& source, Allocator& allocator) {
  runtime::Delegate* delegate = nullptr;
  TAPER_TRY(neutron::guarded([&] { delegate = new neutron::HostDelegate(source, allocator); }));
  has_loaded_ = true;
  return delegate;
}

std::string_view NeutronHostLoader::stand_in() const {
  return has_loaded_ ? "Taper's own int8 kernels stand in for the Neutron NPU, which may round differently" : "";
}

void NeutronHostLoader::unload(runtime::Delegate* delegate) { delete static_cast<neutron::HostDelegate*>(delegate); }

std::string_view AbsentNeutronLoader::id() const { return neutron::backend_id; }

Result<runtime::Delegate*> AbsentNeutronLoader::load(const runtime::DelegateSource& source, Allocator& /*allocator*/) {
  TAPER_TRY(neutron::read_payload(source.blob).status());
  return fail(Code::unsupported,
              "it is compiled for a board with NXP's Neutron NPU; --neutron-compiler none gives a program for this "
              "machine");
}

}  // namespace taper::backends
