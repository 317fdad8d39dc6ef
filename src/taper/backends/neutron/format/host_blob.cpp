#include "taper/backends/neutron/format/host_blob.h"

#include "taper/formats/pte/copy_budget.h"
#include "taper/formats/pte/version.h"
#include "taper/formats/pte/wire_access.h"
#include "taper/support/error.h"
#include "taper/wire/neutron_host_blob_generated.h"

namespace taper::backends::neutron {
namespace {

using flatbuffers::Offset;
using pte::items;

constexpr uint32_t blob_version = 1;
constexpr size_t tflite_alignment = 16;

}  // namespace

std::vector<std::byte> write_host_blob(Bytes tflite_file, std::span<const Provenance> provenance) {
  flatbuffers::FlatBufferBuilder out;
  out.ForceVectorAlignment(tflite_file.size(), 1, tflite_alignment);
  const auto file = out.CreateVector(reinterpret_cast<const uint8_t*>(tflite_file.data()), tflite_file.size());
  std::vector<Offset<wire::Step>> steps;
  for (const Provenance& step : provenance) {
    std::vector<Offset<wire::Value>> values;
    for (const Provenance::Value& value : step.values) {
      const std::vector<uint8_t> order(value.order.begin(), value.order.end());
      values.push_back(wire::CreateValueDirect(out, value.id, &order));
    }
    steps.push_back(wire::CreateStepDirect(out, &step.nodes, &values));
  }
  wire::FinishHostBlobBuffer(out, wire::CreateHostBlob(out, blob_version, file, out.CreateVector(steps)));
  const auto* start = reinterpret_cast<const std::byte*>(out.GetBufferPointer());
  return {start, start + out.GetSize()};
}

TracedModel read_host_blob(Bytes blob) {
  check(pte::check_flatbuffer_version("the Neutron host blob", blob, wire::HostBlobIdentifier(), blob_version));
  const wire::HostBlob* root =
      pte::has_magic(blob, 4, wire::HostBlobIdentifier()) ? pte::verified_root<wire::HostBlob>(blob) : nullptr;
  require(root, "its blob is damaged");
  TracedModel traced{tflite::read(pte::bytes_of(root->tflite()))};
  pte::CopyBudget budget(blob.size());
  for (const wire::Step* step : items(root->steps())) {
    check(budget.spend(step->nodes()));
    Provenance& provenance = traced.provenance.emplace_back();
    provenance.nodes.assign(items(step->nodes()).begin(), items(step->nodes()).end());
    for (const wire::Value* value : items(step->values())) {
      check(budget.spend(value->order()));
      provenance.values.push_back({value->id(), {items(value->order()).begin(), items(value->order()).end()}});
    }
  }
  require(traced.provenance.size() == traced.model.operators.size(), "it has {} operators, but describes {}",
          traced.model.operators.size(), traced.provenance.size());
  return traced;
}

}  // namespace taper::backends::neutron
