#include "fuzz/harness.h"
#include "fuzz/readers.h"
#include "taper/backends/arm/ethos_u/stream.h"
#include "taper/backends/arm/tosa/file.h"
#include "taper/backends/neutron/payload/payload.h"
#include "taper/backends/qnn/format/blob.h"
#include "taper/backends/qnn/run/cycles.h"
#include "taper/backends/tensorrt/format/engine_blob.h"
#include "taper/backends/tensorrt/format/subnet.h"
#include "taper/formats/pte/framing.h"

namespace taper::fuzz {
namespace {

using namespace backends;

/// Holds each key under itself.
class EchoedData final : public runtime::NamedData {
 public:
  std::optional<Bytes> find(std::string_view key) const override { return bytes_of(key); }
  void done_with(Bytes /*bytes*/) const override {}
};

/// The run half copies to and from these places with no further check.
void check_inside_scratch(const ethos_u::Placements& places, int64_t scratch_size) {
  for (size_t i = 0; i < places.size(); ++i) {
    if (places[i].offset < 0 || places[i].bytes() < 0 || places[i].offset + places[i].bytes() > scratch_size)
      throw std::logic_error("an input or an output lies outside the scratch memory");
  }
}

}  // namespace

void read_arm_blob(const SharedBytes& blob) {
  attempt([&] { tosa::read_signature(blob.bytes); });
  const ethos_u::Stream stream = check(ethos_u::Stream::read(blob.bytes, EchoedData()));
  touch(stream.commands);
  touch(stream.weights);
  check_inside_scratch(stream.inputs, stream.scratch_size);
  check_inside_scratch(stream.outputs, stream.scratch_size);
}

void read_neutron_blob(const SharedBytes& blob) {
  // The host's blob runs, and so it comes inside a program.
  if (pte::format_of(blob.bytes) == pte::Format::program) return run_program(blob);
  const neutron::Payload payload = check(neutron::read_payload(blob.bytes));
  for (const Bytes part : {payload.microcode, payload.weights, payload.kernels, std::as_bytes(payload.input_places),
                           std::as_bytes(payload.output_places)})
    touch(part);
}

void read_qnn_blob(const SharedBytes& blob) {
  qnn::read_steps(blob.text());
  qnn::write_blob(qnn::read_blob(blob.bytes));
}

void read_tensorrt_blob(const SharedBytes& blob) {
  attempt([&] { tensorrt::read_maker(blob.bytes); });
  tensorrt::shapes_text(tensorrt::read_subnet(blob.bytes).profile, &tensorrt::Range::best);
}

}  // namespace taper::fuzz
