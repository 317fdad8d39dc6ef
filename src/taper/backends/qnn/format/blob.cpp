#include "taper/backends/qnn/format/blob.h"

#include "taper/formats/pte/version.h"
#include "taper/formats/pte/wire_access.h"
#include "taper/formats/pte/writer/building.h"
#include "taper/support/error.h"
#include "taper/support/shared_bytes.h"
#include "taper/wire/qnn_blob_generated.h"

namespace taper::backends::qnn {
namespace {

constexpr uint32_t version = 1;

Probe read_probe(const wire::Probe& stored) {
  const std::optional<DType> dtype = dtype_numbered(stored.dtype());
  require(dtype && stored.sizes()->size() <= max_rank, "its blob is damaged");
  Probe probe{stored.debug_id(), stored.output(), *dtype};
  for (size_t axis = 0; axis < stored.sizes()->size(); ++axis)
    probe.shape.push_back(pte::item_at(stored.sizes(), axis));
  require(probe.shape.checked_bytes(size_of(*dtype)), "its blob is damaged");
  return probe;
}

}  // namespace

std::vector<std::byte> write_blob(const Blob& blob) {
  flatbuffers::FlatBufferBuilder builder;
  const auto probes = pte::build_tables(builder, blob.probes, [&](const Probe& probe) {
    const std::vector<int64_t> sizes(probe.shape.begin(), probe.shape.end());
    return wire::CreateProbeDirect(builder, probe.debug_id, probe.output, static_cast<int8_t>(probe.dtype), &sizes);
  });
  const auto text = [&](std::string_view string) { return builder.CreateString(string.data(), string.size()); };
  const auto chip = text(blob.chip->name), mode = text(blob.performance_mode);
  const auto model = text(blob.model_key), probed_model = text(blob.probed_model_key);
  FinishBlobBuffer(builder,
                   wire::CreateBlob(builder, version, chip, mode, blob.shared_buffer, model, probed_model, probes));
  const Bytes bytes = pte::finished_bytes(builder);
  return {bytes.begin(), bytes.end()};
}

Blob read_blob(Bytes bytes) {
  check(pte::check_flatbuffer_version("the Qualcomm blob", bytes, wire::BlobIdentifier(), version));
  const SharedBytes aligned = SharedBytes::copy_of(bytes);
  const wire::Blob* root =
      pte::has_magic(bytes, 4, wire::BlobIdentifier()) ? pte::verified_root<wire::Blob>(aligned.bytes) : nullptr;
  require(root, "its blob is damaged");
  const wire::Blob& stored = *root;
  Blob blob{find_chip(stored.chip()->str()), stored.performance_mode()->str(), stored.shared_buffer(),
            stored.model_key()->str(), stored.probed_model_key()->str()};
  require(blob.chip != nullptr, "it was compiled for the chip '{}', which this build does not know",
          stored.chip()->str());
  for (const wire::Probe* probe : *stored.probes()) blob.probes.push_back(read_probe(*probe));
  return blob;
}

}  // namespace taper::backends::qnn
