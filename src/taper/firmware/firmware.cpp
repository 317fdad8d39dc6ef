#include "taper/firmware/firmware.h"

#include <algorithm>
#include <memory>

#include "taper/firmware/fixed_arena.h"
#include "taper/firmware/loaded_model.h"

namespace taper::firmware {
namespace {

static_assert(TAPER_FIRMWARE_ALIGNMENT == buffer_alignment);

taper_firmware_status reported(const Status& status, taper_firmware_error* error) {
  if (error != nullptr) {
    const std::string_view text = status.message();
    *std::copy_n(text.begin(), std::min(text.size(), sizeof(error->message) - 1), error->message) = '\0';
  }
  switch (status.code()) {
    case Code::ok: return TAPER_FIRMWARE_OK;
    case Code::invalid_argument: return TAPER_FIRMWARE_INVALID_ARGUMENT;
    case Code::unsupported: return TAPER_FIRMWARE_UNSUPPORTED;
    case Code::out_of_memory: return TAPER_FIRMWARE_OUT_OF_MEMORY;
    default: return TAPER_FIRMWARE_INVALID_PROGRAM;
  }
}

Status load(const taper_firmware_model& model, std::span<std::byte> bytes, taper_firmware*& loaded) {
  loaded = nullptr;
  TAPER_CHECK(bytes.data() != nullptr && reinterpret_cast<uintptr_t>(bytes.data()) % buffer_alignment == 0,
              invalid_argument, "the arena must start on a multiple of ", buffer_alignment, " bytes");
  FixedArena arena(bytes);
  const Result<taper_firmware*> result = taper_firmware::load(model, arena);
  TAPER_CHECK(!arena.ran_out(), out_of_memory, "the arena of ", bytes.size(),
              " bytes is too small; the model's header has the size that it needs");
  if (result.ok()) loaded = *result;
  return result.status();
}

}  // namespace

extern "C" {

taper_firmware_status taper_firmware_load(const taper_firmware_model* model, void* arena, size_t arena_bytes,
                                          taper_firmware** loaded, taper_firmware_error* error) {
  return reported(load(*model, {static_cast<std::byte*>(arena), arena_bytes}, *loaded), error);
}

taper_firmware_status taper_firmware_run(taper_firmware* loaded, const char* method,
                                         const taper_firmware_tensor* inputs, size_t input_count,
                                         taper_firmware_error* error) {
  return reported(loaded->run(method, {inputs, input_count}), error);
}

size_t taper_firmware_output_count(const taper_firmware* loaded) { return loaded->outputs().size(); }

taper_firmware_tensor taper_firmware_output(const taper_firmware* loaded, size_t index) {
  const EValue::List outputs = loaded->outputs();
  if (index >= outputs.size() || outputs[index]->kind() != EValue::Kind::tensor) return {};
  const Tensor& tensor = outputs[index]->tensor();
  return {tensor.data(), tensor.bytes(), tensor.shape().begin(), static_cast<size_t>(tensor.rank())};
}

void taper_firmware_reset(taper_firmware* loaded) { loaded->reset_state(); }

void taper_firmware_unload(taper_firmware* loaded) {
  if (loaded != nullptr) std::destroy_at(loaded);
}

}  // extern "C"

}  // namespace taper::firmware
