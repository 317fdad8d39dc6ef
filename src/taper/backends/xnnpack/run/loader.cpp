#include "taper/backends/xnnpack/run/loader.h"

#include <deque>
#include <map>
#include <new>

#include "taper/backends/xnnpack/format/blob.h"
#include "taper/backends/xnnpack/run/translate.h"
#include "taper/cpu/weight_store.h"

namespace taper::backends {
namespace {

Status convert(const Tensor& from, Tensor& to) {
  TAPER_TRY(to.resize(from.shape()));
  for (int64_t i = 0, count = from.numel(); i < count; ++i)
    store_element(to.data(), to.dtype(), i, load_element<float>(from.data(), from.dtype(), i));
  return {};
}

/// Moves the constants that translation made to the store, which keeps them alive and shares them between engines.
cpu::Graph with_stored_constants(xnnpack::Translated translated, cpu::WeightStore& store) {
  std::map<const std::byte*, Bytes> stored;
  for (const SharedBytes& constant : translated.constants) {
    if (constant.storage) stored[constant.bytes.data()] = store.intern(constant);
  }
  for (cpu::Node& node : translated.graph.nodes) {
    auto* weight = std::get_if<cpu::Weight>(&node.op);
    if (weight != nullptr && stored.contains(weight->bytes.data())) weight->bytes = stored[weight->bytes.data()];
  }
  return std::move(translated.graph);
}

/// An engine delegate, with float32 copies of half-precision arguments.
class XnnpackDelegate final : public runtime::Delegate {
 public:
  XnnpackDelegate(cpu::Engine& engine, Allocator& allocator, size_t inputs)
      : engine_(engine), allocator_(allocator), inputs_(inputs) {}
  XnnpackDelegate(const XnnpackDelegate&) = delete;
  XnnpackDelegate& operator=(const XnnpackDelegate&) = delete;

  ~XnnpackDelegate() {
    if (inner_ != nullptr) engine_.unload(inner_);
    for (Widened& argument : widened_) {
      if (argument.copy.data() != nullptr) allocator_.release(argument.copy.data());
    }
  }

  Status load(xnnpack::Translated translated, const runtime::DelegateSource& source) {
    args_.resize(source.args.size());
    for (size_t i = 0; i < args_.size(); ++i) {
      if (!is_half(source.args[i]->tensor().dtype())) continue;
      Widened& argument = widened_.emplace_back(Widened{i});
      argument.copy.allow_growth(allocator_);
      argument.slot = EValue(&argument.copy);
    }
    cpu::Graph graph = with_stored_constants(std::move(translated), engine_.weights());
    TAPER_ASSIGN(inner_, engine_.load(std::move(graph), source));
    return {};
  }

  Status run(EValue::List args, runtime::Tracer* tracer) override {
    TAPER_TRY(xnnpack::check_arguments(args, args_.size()));
    std::copy(args.begin(), args.end(), args_.begin());
    for (Widened& argument : widened_) {
      args_[argument.index] = &argument.slot;
      if (argument.index < inputs_) TAPER_TRY(convert(args[argument.index]->tensor(), argument.copy));
    }
    TAPER_TRY(inner_->run(args_, tracer));
    for (const Widened& argument : widened_) {
      if (argument.index >= inputs_) TAPER_TRY(convert(argument.copy, args[argument.index]->tensor()));
    }
    return {};
  }

 private:
  struct Widened {
    size_t index;
    Tensor copy{DType::f32, {0}, nullptr, 0};
    EValue slot;
  };

  cpu::Engine& engine_;
  Allocator& allocator_;
  size_t inputs_;
  std::deque<Widened> widened_;
  std::vector<EValue*> args_;
  runtime::Delegate* inner_ = nullptr;
};

Result<runtime::Delegate*> load_delegate(cpu::Engine& engine, const runtime::DelegateSource& source,
                                         Allocator& allocator) {
  TAPER_ASSIGN(const xnnpack::Graph graph,
               xnnpack::read_blob(source.blob, [&](std::string_view key) { return source.named_data.find(key); }));
  TAPER_ASSIGN(xnnpack::Translated translated, xnnpack::translate(graph, source.args));
  auto delegate = std::make_unique<XnnpackDelegate>(engine, allocator, graph.inputs.size());
  TAPER_TRY(delegate->load(std::move(translated), source));
  return delegate.release();
}

}  // namespace

std::string_view XnnpackLoader::id() const { return xnnpack::backend_id; }

Result<runtime::Delegate*> XnnpackLoader::load(const runtime::DelegateSource& source, Allocator& allocator) {
  try {
    const Result<runtime::Delegate*> delegate = load_delegate(engine_, source, allocator);
    return delegate.ok() ? delegate : delegate.status().within({"XNNPACK delegate"});
  } catch (const std::bad_alloc&) {
    return fail(Code::out_of_memory, "no memory to translate an XNNPACK delegate");
  }
}

void XnnpackLoader::unload(runtime::Delegate* delegate) { delete static_cast<XnnpackDelegate*>(delegate); }

}  // namespace taper::backends
