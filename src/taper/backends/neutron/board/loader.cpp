#include "taper/backends/neutron/board/loader.h"

#include <algorithm>

#include "taper/backends/neutron/payload/payload.h"
#include "taper/runtime/create.h"
#include "taper/runtime/memory.h"

namespace taper::backends {
namespace neutron {
namespace {

constexpr uint32_t timeout_seconds = 60;

Status check_arguments(const Payload& payload, EValue::List args) {
  TAPER_CHECK(args.size() == payload.input_arguments + payload.output_places.size(), invalid_program,
              "the Neutron payload has ", payload.input_arguments, " inputs and ", payload.output_places.size(),
              " outputs, but is called with ", args.size(), " arguments");
  for (const EValue* arg : args)
    TAPER_CHECK(arg->kind() == EValue::Kind::tensor, invalid_program, "Neutron's arguments must be tensors");
  for (const uint8_t place : payload.input_places)
    TAPER_CHECK(place < payload.input_arguments, invalid_program, "the Neutron payload has no input ", place);
  for (const uint8_t place : payload.output_places)
    TAPER_CHECK(place < payload.output_places.size(), invalid_program, "the Neutron payload has no output ", place);
  return {};
}

class BoardDelegate final : public runtime::Delegate {
 public:
  static constexpr size_t narrow_size = 136;

  BoardDelegate(const Payload& payload, const Driver& driver, Allocator& allocator)
      : payload_(payload),
        driver_(driver),
        model_{payload.microcode.data(), payload.weights.data(), payload.kernels.data(), timeout_seconds},
        allocator_(allocator),
        memory_(allocator, SIZE_MAX) {}

  Status prepare() {
    const size_t outputs = payload_.output_places.size();
    TAPER_ASSIGN(inputs_, memory_.array<const void*>(payload_.input_places.size()));
    TAPER_ASSIGN(outputs_, memory_.array<void*>(outputs + payload_.work_bytes.size()));
    for (size_t i = 0; i < payload_.work_bytes.size(); ++i) {
      TAPER_ASSIGN(const std::span<std::byte> buffer, memory_.array<std::byte>(payload_.work_bytes[i]));
      outputs_[outputs + i] = buffer.data();
    }
    // Rounded up, so that where later blocks lie in an arena does not depend on it.
    const size_t context_bytes = align_up(driver_.context_size(), buffer_alignment);
    TAPER_ASSIGN(const std::span<std::byte> room, memory_.array<std::byte>(context_bytes));
    context_ = room.data();
    const int32_t error = driver_.prepare(&model_, &context_);
    TAPER_CHECK(error == 0, invalid_program, "NXP's driver refused the model with error ", error,
                "; the compiler and the driver must be of one SDK release");
    is_prepared_ = true;
    return {};
  }

  Status run(EValue::List args, runtime::Tracer* /*tracer*/) override {
    TAPER_TRY(check_arguments(payload_, args));
    for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i] = args[payload_.input_places[i]]->tensor().data();
    for (size_t i = 0; i < payload_.output_places.size(); ++i) {
      Tensor& output = args[payload_.input_arguments + payload_.output_places[i]]->tensor();
      TAPER_TRY(output.resize(output.shape()));
      outputs_[i] = output.data();
    }
    const DriverBuffers buffers{inputs_.data(), outputs_.data(), nullptr, nullptr};
    const int32_t error = driver_.run(context_, &buffers);
    TAPER_CHECK(error == 0, invalid_program, "NXP's driver failed with error ", error);
    return {};
  }

  void destroy() {
    if (is_prepared_) driver_.unprepare(context_);
    Allocator& allocator = allocator_;
    this->~BoardDelegate();
    allocator.release(this);
  }

 private:
  Payload payload_;
  const Driver& driver_;
  DriverModel model_;
  Allocator& allocator_;
  runtime::Memory memory_;
  std::span<const void*> inputs_;
  std::span<void*> outputs_;
  void* context_ = nullptr;
  bool is_prepared_ = false;
};

}  // namespace
}  // namespace neutron

std::string_view NeutronBoardLoader::id() const { return neutron::backend_id; }

Result<runtime::Delegate*> NeutronBoardLoader::load(const runtime::DelegateSource& source, Allocator& allocator) {
  using neutron::BoardDelegate;
  TAPER_ASSIGN(const neutron::Payload payload, neutron::read_payload(source.blob));
  TAPER_CHECK(reinterpret_cast<uintptr_t>(source.blob.data()) % neutron::payload_alignment == 0, invalid_argument,
              "Neutron needs the program at an address that is a multiple of ", neutron::payload_alignment);
  TAPER_CHECK(!payload.has_channels_last_arguments, unsupported,
              "the Neutron payload leaves transposing its arguments to the CPU; compile it again with Taper, or with "
              "use_neutron_for_format_conversion");
  TAPER_CHECK(source.static_shapes, unsupported, "Neutron takes no dynamic sizes");
  TAPER_TRY(neutron::check_arguments(payload, source.args));

  auto* delegate = runtime::create<BoardDelegate>(allocator, payload, driver_, allocator);
  TAPER_CHECK(delegate, out_of_memory, "no memory for a Neutron delegate");
  const Status prepared = delegate->prepare();
  if (prepared.ok()) return delegate;
  delegate->destroy();
  return prepared;
}

void NeutronBoardLoader::unload(runtime::Delegate* delegate) {
  static_cast<neutron::BoardDelegate*>(delegate)->destroy();
}

}  // namespace taper::backends
