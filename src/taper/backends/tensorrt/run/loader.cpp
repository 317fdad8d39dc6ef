#include "taper/backends/tensorrt/run/loader.h"

#include "taper/backends/tensorrt/format/engine_blob.h"
#include "taper/backends/tensorrt/run/gpu.h"
#include "taper/onnx/host/status.h"
#include "taper/support/content_key.h"

namespace taper::backends {
namespace {

class TensorRtDelegate final : public runtime::Delegate {
 public:
  explicit TensorRtDelegate(onnx::Session session) : session_(std::move(session)) {}

  Status run(EValue::List args, runtime::Tracer* /*tracer*/) override {
    return onnx::status_of(Code::invalid_argument, [&] { session_.run(args); });
  }

 private:
  onnx::Session session_;
};

}  // namespace

std::string_view TensorRtLoader::id() const { return tensorrt::subnet_backend_id; }

Result<runtime::Delegate*> TensorRtLoader::load(const runtime::DelegateSource& source, Allocator& /*allocator*/) {
  runtime::Delegate* delegate = nullptr;
  const Status status = onnx::status_of(Code::unsupported, [&] {
    const tensorrt::Subnet subnet = tensorrt::read_subnet(source.blob);
    const std::optional<Bytes> model = source.named_data.find(subnet.model_key);
    require(model, "the file does not hold its ONNX model");
    // ONNX Runtime trusts what it parses, so a damaged model must not reach it.
    require(content_key(*model) == subnet.model_key, "its ONNX model is damaged");
    delegate = new TensorRtDelegate(on_cpu_ ? onnx::Session(*model, {.threads = threads_})
                                            : tensorrt::load_on_gpu(*model, subnet));
    source.named_data.done_with(*model);
  });
  TAPER_TRY(status.ok() ? status : status.within({"TensorRT"}));
  has_loaded_ = true;
  return delegate;
}

void TensorRtLoader::unload(runtime::Delegate* delegate) { delete static_cast<TensorRtDelegate*>(delegate); }

std::string_view TensorRtLoader::stand_in() const {
  return on_cpu_ && has_loaded_ ? "ONNX Runtime's CPU stands in for TensorRT" : "";
}

std::string_view TensorRtEngineLoader::id() const { return tensorrt::engine_backend_id; }

Result<runtime::Delegate*> TensorRtEngineLoader::load(const runtime::DelegateSource& source, Allocator& /*allocator*/) {
  return onnx::status_of(Code::unsupported, [&] {
    const auto [flavour, version] = tensorrt::read_maker(source.blob);
    refuse(
        "its engines run only in torch-tensorrt's ExecuTorch runtime, with {} {}; to run the model in Taper, compile "
        "it without --build-engines",
        flavour.empty() ? "TensorRT" : flavour, version);
  });
}

}  // namespace taper::backends
