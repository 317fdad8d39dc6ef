#include "taper/backends/qnn/run/delegate.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>

#include "taper/backends/qnn/provider/provider.h"
#include "taper/backends/qnn/run/cycles.h"
#include "taper/support/content_key.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"
#include "taper/support/status_of.h"
#include "taper/support/text.h"

namespace taper::backends::qnn {
namespace {

void share_memory(onnx::Placement& placement) {
  constexpr const char* driver = "libcdsprpc.so";
  require(::dlopen(driver, RTLD_NOW | RTLD_LOCAL) != nullptr,
          "--shared-buffer: this machine has no memory that it shares with an NPU, since it lacks Qualcomm's {}; use a "
          "Snapdragon device, or compile and run without the option",
          driver);
  placement.provider_options.emplace_back("enable_htp_shared_memory_allocator", "1");
  placement.memory = "QnnHtpShared";
}

void require_32_bits(const Tensor& tensor) {
  if (tensor.dtype() != DType::i64) return;
  for (const int64_t value : std::span(tensor.data<int64_t>(), tensor.numel())) {
    require(value == static_cast<int32_t>(value),
            "the NPU holds integers in 32 bits, and is given {}; keep the nodes that read it on the CPU with "
            "--skip-delegate-node-ids",
            value);
  }
}

}  // namespace

NpuDelegate::NpuDelegate(const Blob& blob, const runtime::DelegateSource& source, const QnnLoader::Settings& settings,
                         size_t index) {
  if (settings.probes) probes_ = blob.probes;
  const std::string& key = probes_.empty() ? blob.model_key : blob.probed_model_key;
  const std::optional<Bytes> model = source.named_data.find(key);
  // Qualcomm's libraries trust what they load, so a damaged binary must not reach them.
  require(model && content_key(*model) == key, "its compiled graph is missing or damaged");

  onnx::Placement placement = placement_on(*blob.chip);
  onnx::KeyValues& options = placement.provider_options;
  options.emplace_back("htp_performance_mode",
                       settings.performance_mode.empty() ? blob.performance_mode : settings.performance_mode);
  if (settings.shared_buffer || blob.shared_buffer) share_memory(placement);
  if (settings.profile_level != "off") {
    const std::string folder = settings.profile_folder.empty() ? scratch_.emplace().path() : settings.profile_folder;
    make_folder(folder);
    profile_ = fmt::format("{}/npu_{}.csv", folder, index);
    std::remove(profile_.c_str());  // The provider appends.
    options.insert(options.end(), {{"profiling_level", settings.profile_level}, {"profiling_file_path", profile_}});
  }
  session_.emplace(*model, placement);
  source.named_data.done_with(*model);

  require(source.args.size() > session_->input_count(), "its compiled graph takes more inputs than the call gives");
  const size_t own_outputs = source.args.size() - session_->input_count();
  for (const Probe& probe : probes_) {
    if (probe.output < own_outputs) continue;
    require(probe.output == own_outputs + extra_outputs_.size(), "its blob is damaged");
    extra_outputs_.push_back(HostTensor::allocate(probe.dtype, probe.shape));
  }
}

Status NpuDelegate::run(EValue::List args, runtime::Tracer* tracer) {
  return status_of(Code::invalid_argument, [&] { call(args, tracer); });
}

void NpuDelegate::call(EValue::List args, runtime::Tracer* tracer) {
  const size_t inputs = session_->input_count();
  for (const EValue* arg : args.first(std::min(inputs, args.size()))) {
    if (arg->kind() == EValue::Kind::tensor) require_32_bits(arg->tensor());
  }
  std::vector<Tensor> tensors;
  for (const HostTensor& output : extra_outputs_) tensors.push_back(output.view());
  std::vector<EValue> values;
  for (Tensor& tensor : tensors) values.emplace_back(&tensor);
  std::vector<EValue*> all(args.begin(), args.end());
  for (EValue& value : values) all.push_back(&value);
  session_->run(all);

  if (!profile_.empty()) report_steps(tracer);
  if (tracer == nullptr || !tracer->wants_values()) return;
  for (const Probe& probe : probes_) {
    const Tensor& tensor = all.at(inputs + probe.output)->tensor();
    tracer->value(probe.debug_id, {tensor.dtype(), tensor.shape(), tensor.shape().contiguous_strides(), tensor.data()});
  }
}

void NpuDelegate::report_steps(runtime::Tracer* tracer) {
  const SharedBytes file = MappedFile::open(profile_);
  require(!file.bytes.empty(), "Qualcomm's profiler wrote nothing to {}; is that disk full?", profile_);
  const size_t start = std::min(std::exchange(profile_read_, file.bytes.size()), file.bytes.size());
  if (tracer == nullptr) return;
  for (const Step& step : read_steps(file.text().substr(start))) {
    tracer->begin_step();
    tracer->end_step({.kernel = step.kernel,
                      .nodes = step.node ? std::span(&*step.node, 1) : std::span<const uint32_t>(),
                      .cycles = step.cycles});
  }
}

}  // namespace taper::backends::qnn
