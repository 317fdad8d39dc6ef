#include "taper/backends/tensorrt/run/loader.h"

#include <deque>

#include "taper/backends/tensorrt/format/engine_blob.h"
#include "taper/backends/tensorrt/run/gpu.h"
#include "taper/support/content_key.h"
#include "taper/support/status_of.h"

namespace taper::backends {
namespace {

class TensorRtDelegate final : public runtime::Delegate {
 public:
  TensorRtDelegate(onnx::Session session, std::span<const tensorrt::Probe> probes, Allocator& allocator)
      : session_(std::move(session)), allocator_(allocator) {
    for (const auto& [debug_id, dtype] : probes) {
      Probed& probed = probed_.emplace_back(Probed{debug_id, Tensor(dtype, {0}, nullptr, 0)});
      probed.tensor.allow_growth(allocator);
      probed.slot = EValue(&probed.tensor);
    }
  }
  TensorRtDelegate(const TensorRtDelegate&) = delete;
  TensorRtDelegate& operator=(const TensorRtDelegate&) = delete;
  ~TensorRtDelegate() {
    for (Probed& probed : probed_) {
      if (probed.tensor.data() != nullptr) allocator_.release(probed.tensor.data());
    }
  }

  Status run(EValue::List args, runtime::Tracer* tracer) override {
    return status_of(Code::invalid_argument, [&] {
      std::vector<EValue*> all(args.begin(), args.end());
      for (Probed& probed : probed_) all.push_back(&probed.slot);
      session_.run(all);
      if (tracer == nullptr || !tracer->wants_values()) return;
      for (const auto& [debug_id, tensor, slot] : probed_)
        tracer->value(debug_id, {tensor.dtype(), tensor.shape(), tensor.shape().contiguous_strides(), tensor.data()});
    });
  }

 private:
  struct Probed {
    uint32_t debug_id;
    Tensor tensor;
    EValue slot;
  };

  onnx::Session session_;
  Allocator& allocator_;
  std::deque<Probed> probed_;
};

}  // namespace

std::string_view TensorRtLoader::id() const { return tensorrt::subnet_backend_id; }

Result<runtime::Delegate*> TensorRtLoader::load(const runtime::DelegateSource& source, Allocator& allocator) {
  runtime::Delegate* delegate = nullptr;
  TAPER_TRY(status_of(Code::unsupported, [&] {
    tensorrt::Subnet subnet = tensorrt::read_subnet(source.blob);
    if (!settings_.probes) subnet.probes.clear();
    const std::string& key = subnet.probes.empty() ? subnet.model_key : subnet.probed_model_key;
    const std::optional<Bytes> model = source.named_data.find(key);
    require(model, "the file does not hold its ONNX model");
    // The key also names the engine in the cache.
    require(content_key(*model) == key, "its ONNX model is damaged");
    onnx::Session session = settings_.on_cpu ? onnx::Session(*model, {.threads = settings_.threads})
                                             : tensorrt::load_on_gpu(*model, key, subnet.profile);
    delegate = new TensorRtDelegate(std::move(session), subnet.probes, allocator);
    source.named_data.done_with(*model);
  }));
  has_loaded_ = true;
  return delegate;
}

void TensorRtLoader::unload(runtime::Delegate* delegate) { delete static_cast<TensorRtDelegate*>(delegate); }

std::string_view TensorRtLoader::stand_in() const {
  return settings_.on_cpu && has_loaded_ ? "ONNX Runtime's CPU stands in for TensorRT" : "";
}

std::string_view TensorRtEngineLoader::id() const { return tensorrt::engine_backend_id; }

Result<runtime::Delegate*> TensorRtEngineLoader::load(const runtime::DelegateSource& source, Allocator& /*allocator*/) {
  return status_of(Code::unsupported, [&] {
    const auto [flavour, version] = tensorrt::read_maker(source.blob);
    refuse(
        "its engines run only in torch-tensorrt's ExecuTorch runtime, with {} {}; to run the model in Taper, compile "
        "it without --build-engines",
        flavour.empty() ? "TensorRT" : flavour, version);
  });
}

}  // namespace taper::backends
