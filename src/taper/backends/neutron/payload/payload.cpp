#include "taper/backends/neutron/payload/payload.h"

#include <algorithm>
#include <cstring>

#include "taper/base/allocator.h"

namespace taper::backends::neutron {
namespace {

constexpr uint32_t microcode_magic = 0x64434D6E;
constexpr uint8_t newest_version = 1;

/// Where the microcode says what, in 32-bit words.
constexpr size_t microcode_size_word = 6, weights_size_word = 7, scratch_size_word = 9;
constexpr size_t input_count_word(uint8_t version) { return version == 0 ? 11 : 13; }

uint32_t word(Bytes microcode, size_t index) {
  uint32_t value;
  std::memcpy(&value, microcode.data() + index * sizeof(value), sizeof(value));
  return value;
}

/// Takes a part of that size, and its padding, from the front of `rest`.
Result<Bytes> take(Bytes& rest, size_t size, std::string_view part) {
  TAPER_CHECK(size <= rest.size() && align_up(size, payload_alignment) <= rest.size(), invalid_program,
              "the Neutron payload needs ", size, " bytes for its ", part, ", but has only ", rest.size(), " left");
  const Bytes taken = rest.first(align_up(size, payload_alignment));
  rest = rest.subspan(taken.size());
  return taken;
}

}  // namespace

Result<Payload> read_payload(Bytes blob) {
  TAPER_CHECK(blob.size() >= payload_alignment, invalid_program, "the Neutron payload has only ", blob.size(),
              " bytes");
  const auto* header = reinterpret_cast<const uint8_t*>(blob.data());
  const size_t inputs = header[0], outputs = header[1];
  Bytes rest = blob;
  TAPER_TRY(take(rest, 3 + 2 * (inputs + outputs) + 1, "header").status());
  const uint8_t *flags = header + 3, *places = flags + inputs + outputs;
  const uint8_t version = places[inputs + outputs];
  TAPER_CHECK(version <= newest_version, unsupported, "the Neutron payload has version ", version,
              ", but this build reads up to version ", newest_version);

  const Bytes microcode = rest;
  const size_t counts = input_count_word(version);
  TAPER_CHECK(microcode.size() >= (counts + 2) * sizeof(uint32_t) && word(microcode, 0) == microcode_magic,
              invalid_program, "the Neutron payload does not hold Neutron microcode");
  TAPER_CHECK(word(microcode, counts) == inputs && word(microcode, counts + 1) == outputs, invalid_program,
              "the microcode has ", word(microcode, counts), " inputs and ", word(microcode, counts + 1),
              " outputs, but the Neutron payload has ", inputs, " and ", outputs);

  Payload payload{header[2], {places, inputs}, {places + inputs, outputs}};
  payload.has_channels_last_arguments = std::any_of(flags, places, [](uint8_t flag) { return flag != 0; });
  TAPER_ASSIGN(payload.microcode, take(rest, word(microcode, microcode_size_word), "microcode"));
  TAPER_ASSIGN(payload.weights, take(rest, word(microcode, weights_size_word), "weights"));
  payload.kernels = rest;
  for (size_t i = 0; i < (version == 0 ? 1 : payload.work_bytes.size()); ++i)
    payload.work_bytes[i] = word(microcode, scratch_size_word + i);
  return payload;
}

}  // namespace taper::backends::neutron
