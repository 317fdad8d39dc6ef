#include "taper/formats/etdump/etdump.h"

#include "taper/formats/pte/copy_budget.h"
#include "taper/formats/pte/wire_access.h"
#include "taper/formats/pte/writer/building.h"
#include "taper/support/error.h"
#include "taper/support/stored_tensor.h"
#include "taper/support/text.h"
#include "taper/wire/etdump_generated.h"

namespace taper::etdump {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;
using pte::items;

constexpr std::string_view identifier = "ED00";
constexpr size_t identifier_offset = 8;

Offset<wire::Tensor> build_tensor(FlatBufferBuilder& builder, const HostTensor& tensor, Sink& buffer) {
  buffer.pad_to(buffer_alignment);
  const auto offset = static_cast<int64_t>(buffer.size());
  buffer.write(tensor.bytes());
  const Shape steps = tensor.shape().contiguous_strides();
  const std::vector<int64_t> sizes(tensor.shape().begin(), tensor.shape().end()), strides(steps.begin(), steps.end());
  return wire::CreateTensorDirect(builder, static_cast<int8_t>(tensor.dtype()), &sizes, &strides, offset);
}

Offset<wire::Event> build_event(FlatBufferBuilder& builder, const Logged& logged, Sink& buffer) {
  std::vector<Offset<wire::Tensor>> tensors;
  for (const HostTensor& tensor : logged.tensors) tensors.push_back(build_tensor(builder, tensor, buffer));
  const bool is_list = tensors.size() != 1;
  const auto list = is_list ? wire::CreateTensorListDirect(builder, &tensors) : 0;
  const auto is_output = wire::CreateBool(builder, logged.is_output);
  const auto value = wire::CreateValue(builder, is_list ? wire::Kind::TensorList : wire::Kind::Tensor,
                                       is_list ? 0 : tensors[0], list, 0, 0, 0, 0, is_output);
  const uint64_t chain = logged.is_output ? UINT64_MAX : 0;
  return wire::CreateEvent(builder, 0,
                           wire::CreateDebugEvent(builder, chain, logged.instruction, value, logged.delegate_id));
}

Offset<wire::Event> build_event(FlatBufferBuilder& builder, const Timing& timing) {
  const auto text = [&](const std::string& string) { return string.empty() ? 0 : builder.CreateSharedString(string); };
  const auto name = text(timing.name), step = text(timing.step);
  const auto* bytes = reinterpret_cast<const uint8_t*>(timing.metadata.data());
  const auto metadata = timing.metadata.empty() ? 0 : builder.CreateVector(bytes, timing.metadata.size());
  const int32_t chain = timing.instruction < 0 ? -1 : 0;
  return wire::CreateEvent(builder, wire::CreateProfileEvent(builder, name, chain, timing.instruction, -1, step,
                                                             metadata, timing.start, timing.end));
}

Shape shape_of(const flatbuffers::Vector<int64_t>* sizes) {
  require(items(sizes).size() <= max_rank, "a tensor has {} dimensions", items(sizes).size());
  Shape shape;
  for (size_t axis = 0; axis < items(sizes).size(); ++axis) shape.push_back(pte::item_at(sizes, axis));
  return shape;
}

HostTensor read_tensor(const wire::Tensor& tensor, const SharedBytes& buffer) {
  const std::optional<DType> dtype = dtype_numbered(tensor.dtype());
  require(dtype, "a tensor has the dtype number {}, which Taper does not have", static_cast<int>(tensor.dtype()));
  require(tensor.offset() >= 0 && tensor.offset() <= std::ssize(buffer.bytes),
          "a tensor starts at byte {}, but the debug buffer has {}", tensor.offset(), buffer.bytes.size());
  TensorLayout layout;
  layout.dtype = *dtype;
  layout.shape = shape_of(tensor.sizes());
  layout.strides = shape_of(tensor.strides());
  require(layout.strides.rank() == layout.shape.rank(), "a tensor's sizes and strides differ in number");
  return stored_tensor(buffer.slice(tensor.offset(), buffer.bytes.size() - tensor.offset()), layout);
}

template <class Number>
HostTensor number_from(const Number* table, DType dtype) {
  const auto number = table != nullptr ? table->value() : 0;
  return HostTensor::from_values(dtype, {}, std::span(&number, 1));
}

std::vector<HostTensor> read_value(const wire::Value& value, const SharedBytes& buffer) {
  std::vector<HostTensor> tensors;
  if (value.tensor() != nullptr) return {read_tensor(*value.tensor(), buffer)};
  switch (value.kind()) {
    case wire::Kind::Int: return {number_from(value.int_value(), DType::i64)};
    case wire::Kind::Bool: return {number_from(value.bool_value(), DType::boolean)};
    case wire::Kind::Float: return {number_from(value.float_value(), DType::f64)};
    case wire::Kind::Double: return {number_from(value.double_value(), DType::f64)};
    default: break;
  }
  if (value.tensor_list() == nullptr) return {HostTensor()};
  for (const wire::Tensor* tensor : items(value.tensor_list()->tensors()))
    tensors.push_back(read_tensor(*tensor, buffer));
  return tensors;
}

Timing read_timing(const wire::ProfileEvent& event, pte::CopyBudget& budget) {
  check(budget.spend(event.name(), event.delegate_name(), event.metadata()));
  Timing timing{std::string(pte::text_of(event.name())),
                event.chain() < 0 ? -1 : event.instruction(),
                event.start(),
                event.end(),
                std::string(pte::text_of(event.delegate_name())),
                std::string(text_of(pte::bytes_of(event.metadata())))};
  if (event.delegate_id() >= 0) timing.step = fmt::format("step {}", event.delegate_id());
  return timing;
}

}  // namespace

void write(std::span<const Run> runs, Sink& file, Sink& debug_buffer) {
  FlatBufferBuilder builder;
  const auto tables = pte::build_tables(builder, runs, [&](const Run& run) {
    std::vector<Offset<wire::Event>> events;
    for (const Timing& timing : run.timings) events.push_back(build_event(builder, timing));
    for (const Logged& logged : run.values) events.push_back(build_event(builder, logged, debug_buffer));
    return wire::CreateRunDirect(builder, run.name.c_str(), -1, &events);
  });
  builder.FinishSizePrefixed(wire::CreateDump(builder, 0, tables), identifier.data());
  file.write(pte::finished_bytes(builder));
}

std::vector<Run> read(const SharedBytes& file, const SharedBytes* debug_buffer) {
  require(pte::has_magic(file.bytes, identifier_offset, identifier), "expected an ETDump, which has '{}' at byte {}",
          identifier, identifier_offset);
  const auto* start = reinterpret_cast<const uint8_t*>(file.bytes.data());
  const size_t size = std::min<size_t>(file.bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(start, size, /*max_depth=*/16, /*max_tables=*/static_cast<uint32_t>(size / 4));
  require(verifier.VerifySizePrefixedBuffer<wire::Dump>(nullptr), "the ETDump is damaged or cut short");

  std::vector<Run> runs;
  pte::CopyBudget budget(size);
  for (const wire::Run* stored : items(flatbuffers::GetSizePrefixedRoot<wire::Dump>(start)->runs())) {
    check(budget.spend(stored->name()));
    Run& run = runs.emplace_back(Run{std::string(pte::text_of(stored->name()))});
    for (const wire::Event* event : items(stored->events())) {
      if (event->profile() != nullptr) run.timings.push_back(read_timing(*event->profile(), budget));
      const wire::DebugEvent* debug = event->debug();
      if (debug == nullptr || debug->value() == nullptr || debug_buffer == nullptr) continue;
      const wire::Bool* is_output = debug->value()->is_output();
      run.values.push_back({read_value(*debug->value(), *debug_buffer), debug->instruction(), debug->delegate_id(),
                            is_output != nullptr && is_output->value()});
    }
  }
  return runs;
}

}  // namespace taper::etdump
