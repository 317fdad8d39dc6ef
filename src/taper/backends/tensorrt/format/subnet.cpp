#include "taper/backends/tensorrt/format/subnet.h"

#include "taper/formats/pte/version.h"
#include "taper/formats/pte/wire_access.h"
#include "taper/onnx/format/names.h"
#include "taper/support/error.h"
#include "taper/support/shared_bytes.h"
#include "taper/support/text.h"
#include "taper/wire/tensorrt_subnet_generated.h"

namespace taper::backends::tensorrt {
namespace {

constexpr uint32_t version = 1;

Range read_range(const wire::Range& stored) {
  const uint32_t rank = stored.min()->size();
  require(rank <= max_rank && stored.best()->size() == rank && stored.max()->size() == rank,
          "the profile of input {} has shapes of different ranks", stored.input());
  Range range{stored.input()};
  for (uint32_t axis = 0; axis < rank; ++axis) {
    const int32_t min = stored.min()->Get(axis), best = stored.best()->Get(axis), max = stored.max()->Get(axis);
    require(0 <= min && min <= best && best <= max, "the profile of input {} is out of order", stored.input());
    range.min.push_back(min);
    range.best.push_back(best);
    range.max.push_back(max);
  }
  return range;
}

}  // namespace

std::string shapes_text(const Profile& profile, Shape Range::*which) {
  std::vector<std::string> entries;
  for (const Range& range : profile) entries.push_back(onnx::input_name(range.input) + ':' + join(range.*which, "x"));
  return join(entries, ",");
}

std::vector<std::byte> write_subnet(const Subnet& subnet) {
  flatbuffers::FlatBufferBuilder builder;
  const auto sizes = [&](const Shape& shape) {
    return builder.CreateVector(std::vector<int32_t>(shape.begin(), shape.end()));
  };
  std::vector<flatbuffers::Offset<wire::Range>> ranges;
  for (const Range& range : subnet.profile) {
    const auto min = sizes(range.min), best = sizes(range.best), max = sizes(range.max);
    ranges.push_back(wire::CreateRange(builder, range.input, min, best, max));
  }
  std::vector<wire::Probe> probes;
  for (const Probe& probe : subnet.probes) probes.emplace_back(probe.debug_id, static_cast<int32_t>(probe.dtype));
  FinishSubnetBuffer(builder, wire::CreateSubnetDirect(builder, version, subnet.model_key.c_str(), &ranges,
                                                       subnet.probed_model_key.c_str(), &probes));
  const Bytes bytes = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
  return {bytes.begin(), bytes.end()};
}

Subnet read_subnet(Bytes blob) {
  check(pte::check_flatbuffer_version("the TensorRT blob", blob, wire::SubnetIdentifier(), version));
  const SharedBytes aligned = SharedBytes::copy_of(blob);
  const wire::Subnet* root =
      pte::has_magic(blob, 4, wire::SubnetIdentifier()) ? pte::verified_root<wire::Subnet>(aligned.bytes) : nullptr;
  require(root, "its blob is damaged");
  const wire::Subnet& stored = *root;
  Subnet subnet{.model_key = stored.model_key()->str(), .probed_model_key = stored.probed_model_key()->str()};
  for (const wire::Range* range : *stored.profile()) subnet.profile.push_back(read_range(*range));
  for (const wire::Probe* probe : *stored.probes()) {
    const std::optional<DType> dtype = dtype_numbered(probe->dtype());
    require(dtype, "its blob is damaged");
    subnet.probes.push_back({probe->debug_id(), *dtype});
  }
  return subnet;
}

}  // namespace taper::backends::tensorrt
