#include "taper/cpu/engine.h"

#include <algorithm>
#include <new>

#include "taper/cpu/blob.h"
#include "taper/cpu/lower.h"
#include "taper/cpu/machine.h"
#include "taper/cpu/weight_store.h"
#include "taper/support/cores.h"

namespace taper::cpu {
namespace {

/// Plans live in standard containers, and no exception may cross the delegate interface.
template <class Work>
auto catching_bad_alloc(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return fail(Code::out_of_memory, "no memory to plan the CPU engine's graph");
  }
}

class EngineDelegate final : public runtime::Delegate {
 public:
  EngineDelegate(Graph graph, Resources& resources, const runtime::NamedData& named_data, bool fuses)
      : graph_(std::move(graph)), resources_(resources), named_data_(named_data), fuses_(fuses) {}

  Status prepare(bool static_shapes) {
    TAPER_ASSIGN(signature_, example_signature(graph_));
    for (const Node& node : graph_.nodes) {
      if (const auto* input = std::get_if<Input>(&node.op)) input_dtypes_.push_back(input->dtype);
    }
    // Planning packs the weights. Sizes that depend on data have no true example, so there it may fail and wait.
    const Status planned = replan();
    return static_shapes ? planned : Status();
  }

  Status run(EValue::List args, runtime::Tracer* tracer) override {
    TAPER_TRY(check_kinds(args));
    TAPER_TRY(adopt_signature(args));
    if (!plan_) TAPER_TRY(catching_bad_alloc([this] { return replan(); }));
    const EValue::List outputs = args.last(graph_.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      Tensor& output = outputs[i]->tensor();
      const Type& type = plan_->outputs[i];
      TAPER_CHECK(output.dtype() == type.dtype, invalid_program, "the CPU engine's output ", i, " is ", type.dtype,
                  ", but the program expects ", output.dtype());
      TAPER_TRY(output.resize(type.shape));
    }
    return run_plan(*plan_, resources_, args, tracer);
  }

 private:
  Status check_kinds(EValue::List args) const {
    const size_t inputs = signature_.inputs.size();
    const size_t first_output = inputs + signature_.sizes.size();
    TAPER_CHECK(args.size() == first_output + graph_.outputs.size(), invalid_program, "the CPU engine expected ",
                first_output + graph_.outputs.size(), " arguments, found ", args.size());
    for (size_t i = 0; i < args.size(); ++i) {
      const bool is_size = i >= inputs && i < first_output;
      TAPER_CHECK(args[i]->kind() == (is_size ? EValue::Kind::integer : EValue::Kind::tensor), invalid_program,
                  "the CPU engine expected ", is_size ? "an integer" : "a tensor", " as argument ", i);
    }
    return {};
  }

  /// Drops the plan if it was made for other sizes.
  Status adopt_signature(EValue::List args) {
    const auto adopt = [this](auto& known, const auto& found) {
      if (known == found) return;
      known = found;
      plan_.reset();
    };
    const size_t inputs = signature_.inputs.size();
    for (size_t i = 0; i < inputs; ++i) {
      const Tensor& input = args[i]->tensor();
      TAPER_CHECK(input.dtype() == input_dtypes_[i], invalid_argument, "the CPU engine expected ", input_dtypes_[i],
                  " as input ", i, ", found ", input.dtype());
      adopt(signature_.inputs[i], input.shape());
    }
    for (size_t i = 0; i < signature_.sizes.size(); ++i) adopt(signature_.sizes[i], args[inputs + i]->integer());
    return {};
  }

  Status replan() {
    TAPER_ASSIGN(Plan plan, make_plan(graph_, signature_, resources_, packed_, named_data_, fuses_));
    TAPER_TRY(resources_.reserve_workspace(plan.workspace_bytes(resources_.pool.threads())));
    plan_ = std::move(plan);
    return {};
  }

  Graph graph_;
  Resources& resources_;
  const runtime::NamedData& named_data_;
  bool fuses_;
  std::vector<DType> input_dtypes_;
  PackedWeights packed_;
  Signature signature_;
  std::optional<Plan> plan_;
};

}  // namespace

Result<SharedBlock> allocate_block(Allocator& allocator, size_t bytes) {
  void* block = allocator.allocate(std::max<size_t>(bytes, 1), buffer_alignment);
  TAPER_CHECK(block, out_of_memory, "the CPU engine could not get ", bytes, " bytes of memory");
  return SharedBlock(static_cast<std::byte*>(block), [&allocator](std::byte* done) { allocator.release(done); });
}

Status Resources::reserve_workspace(size_t bytes) {
  if (workspace && bytes <= workspace_bytes) return {};
  // Growing by half keeps a size that creeps up from allocating on every call.
  const size_t grown = std::max(bytes, workspace_bytes + workspace_bytes / 2);
  TAPER_ASSIGN(workspace, allocate_block(allocator, grown));
  workspace_bytes = grown;
  return {};
}

Engine::Engine(Allocator& allocator, const EngineOptions& options)
    : own_weights_(options.weights == nullptr ? std::make_unique<WeightStore>(allocator) : nullptr),
      resources_(new Resources{allocator, options.kernels != nullptr ? options.kernels : best_kernels(),
                               ThreadPool(options.threads > 0 ? options.threads : usable_cores()),
                               options.weights != nullptr ? *options.weights : *own_weights_}),
      fuses_(options.fuses) {}

Engine::~Engine() = default;

WeightStore& Engine::weights() const { return resources_->weights; }

Result<runtime::Delegate*> Engine::load(const runtime::DelegateSource& source, Allocator& /*allocator*/) {
  TAPER_ASSIGN(Graph graph, catching_bad_alloc([&] { return read_blob(source.blob, source.named_data); }));
  return load(std::move(graph), source);
}

Result<runtime::Delegate*> Engine::load(Graph graph, const runtime::DelegateSource& source) {
  TAPER_TRY(resources_->kernels.status());
  return catching_bad_alloc([&]() -> Result<runtime::Delegate*> {
    auto delegate = std::make_unique<EngineDelegate>(std::move(graph), *resources_, source.named_data, fuses_);
    TAPER_TRY(delegate->prepare(source.static_shapes));
    return delegate.release();
  });
}

void Engine::unload(runtime::Delegate* delegate) { delete static_cast<EngineDelegate*>(delegate); }

}  // namespace taper::cpu
