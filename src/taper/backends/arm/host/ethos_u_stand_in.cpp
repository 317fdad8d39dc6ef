// No simulator of an Ethos-U is openly packaged. So on a host the firmware's run half drives a stand-in for the NPU.

#include <cstring>

#include "taper/backends/arm/ethos_u/loader.h"
#include "taper/backends/arm/host/loaders.h"
#include "taper/backends/arm/host/reference_model.h"
#include "taper/backends/arm/tosa/naming.h"
#include "taper/support/status_of.h"

namespace taper::backends::arm {
namespace {

Bytes source_of(const runtime::DelegateSource& source) {
  const std::optional<Bytes> found = source.named_data.find(source_key_of(source.blob));
  require(found,
          "this machine has no Ethos-U, and the file lacks the TOSA that stands in for one; compile it with Taper, "
          "without --strip-debug and --debug-file");
  return *found;
}

/// Ignores the commands. It takes the inputs from the scratch memory and puts the outputs there, as the NPU would.
class StandInDriver final : public ethos_u::Driver {
 public:
  explicit StandInDriver(Bytes tosa) : model_(tosa) {}

  Status invoke(const ethos_u::Stream& stream, const ethos_u::Memory& memory) override {
    return status_of(Code::unsupported, [&] { run(stream, memory.scratch); });
  }

 private:
  void run(const ethos_u::Stream& stream, std::span<std::byte> scratch) const {
    const auto& [input_ports, output_ports] = model_.signature();
    constexpr std::string_view mismatch = "the TOSA in the file does not belong to its command stream";
    require(input_ports.size() == stream.inputs.size() && output_ports.size() == stream.outputs.size(), mismatch);
    Tensors inputs;
    for (size_t i = 0; i < input_ports.size(); ++i) {
      const auto& [name, dtype, shape] = input_ports[i];
      require(shape.size() <= max_rank && Shape(shape).checked_bytes(size_of(dtype)) == stream.inputs[i].bytes(),
              mismatch);
      inputs.emplace_back(dtype, Shape(shape), &scratch[stream.inputs[i].offset], nullptr);
    }
    const Tensors outputs = model_.run(inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const HostTensor output = outputs[i].converted(output_ports[i].dtype);
      require(std::ssize(output.bytes()) == stream.outputs[i].bytes(), mismatch);
      std::memcpy(&scratch[stream.outputs[i].offset], output.data(), output.bytes().size());
    }
  }

  ReferenceModel model_;
};

class StandInDelegate final : public HostDelegate {
 public:
  StandInDelegate(const runtime::DelegateSource& source, Allocator& allocator)
      : scratch_(HostTensor::allocate(DType::u8,
                                      {check(ethos_u::Stream::read(source.blob, source.named_data)).scratch_size})),
        driver_(source_of(source)),
        loader_(driver_, {{scratch_.mutable_data<std::byte>(), scratch_.bytes().size()}}),
        inner_(check(loader_.load(source, allocator))) {}
  StandInDelegate(const StandInDelegate&) = delete;
  StandInDelegate& operator=(const StandInDelegate&) = delete;
  ~StandInDelegate() override { loader_.unload(inner_); }

 private:
  void call(EValue::List args) override { check(inner_->run(args, nullptr)); }

  HostTensor scratch_;
  StandInDriver driver_;
  ethos_u::Loader loader_;
  runtime::Delegate* inner_;
};

}  // namespace

HostLoader HostLoader::ethos_u() {
  return {ethos_u::backend_id,
          "the NPU's commands are not run: the TOSA that Vela was given stands in, on Arm's reference model",
          [](const runtime::DelegateSource& source, Allocator& allocator) -> std::unique_ptr<HostDelegate> {
            return std::make_unique<StandInDelegate>(source, allocator);
          }};
}

}  // namespace taper::backends::arm
