#include "taper/backends/cortex_m/format/blob.h"

#include "taper/formats/pte/version.h"

namespace taper::backends::cortex_m {
namespace {

bool is_sound(const Step& step, const Blob& blob) {
  const auto readable = [&](const Place& place) {
    return place.argument == Place::in_blob ? lies_within(place, blob.bytes.size())
                                            : place.argument < blob.header().arguments;
  };
  const auto writable = [&](const Place& place) {
    return place.argument >= blob.header().inputs && place.argument < blob.header().arguments;
  };
  const Provenance& provenance = step.provenance;
  return step.parameters.argument == Place::in_blob && step.parameters.offset % blob_alignment == 0 &&
         readable(step.parameters) && readable(step.inputs[0]) && readable(step.inputs[1]) && writable(step.result) &&
         (step.scratch.bytes == 0 ? readable(step.scratch) : writable(step.scratch)) && readable(provenance.place) &&
         (provenance.value == Provenance::none ||
          (provenance.rank >= 0 && provenance.rank <= max_axes &&
           view_fits(provenance.sizes, provenance.strides, provenance.place.bytes)));
}

}  // namespace

bool view_fits(const PerAxis& sizes, const PerAxis& strides, uint32_t bytes) {
  uint64_t last = 0, count = 1;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (sizes[axis] < 1 || strides[axis] < 0) return false;
    last += static_cast<uint64_t>(sizes[axis] - 1) * static_cast<uint64_t>(strides[axis]);
    count *= static_cast<uint64_t>(sizes[axis]);
    if (last >= bytes || last > INT32_MAX || count > INT32_MAX) return false;
  }
  return true;
}

Result<Blob> Blob::read(Bytes bytes) {
  const Blob blob{bytes};
  TAPER_CHECK(bytes.size() >= sizeof(Header) && reinterpret_cast<uintptr_t>(bytes.data()) % blob_alignment == 0 &&
                  blob.header().magic == blob_magic,
              invalid_program, "the Cortex-M blob is damaged: it has no header");
  const Header& header = blob.header();
  TAPER_TRY(pte::check_version("the Cortex-M blob", header.version, blob_version));
  TAPER_CHECK(header.steps <= (bytes.size() - sizeof(Header)) / sizeof(Step), invalid_program,
              "the Cortex-M blob is damaged: it has no room for ", header.steps, " steps");
  for (size_t index = 0; index < header.steps; ++index) {
    TAPER_CHECK(is_sound(blob.steps()[index], blob), invalid_program, "the Cortex-M blob is damaged: step ", index,
                " refers to memory that is not its own");
  }
  return blob;
}

}  // namespace taper::backends::cortex_m
