#include "taper/runner/work/messages.h"

#include <cstring>

#include "taper/base/allocator.h"
#include "taper/formats/pte/copy_budget.h"
#include "taper/formats/pte/wire_access.h"
#include "taper/formats/pte/writer/building.h"
#include "taper/runner/work/framing.h"
#include "taper/support/content_key.h"
#include "taper/support/error.h"
#include "taper/support/stored_tensor.h"
#include "taper/wire/trip_generated.h"

namespace taper::runner {
namespace {

using flatbuffers::Offset;
using inspect::Trace;
using pte::items;
using Tensors = std::vector<HostTensor>;

uint64_t aligned(uint64_t size) { return align_up(size, buffer_alignment); }

class Writer {
 public:
  template <class Items, class Build>
  auto tables(const Items& all, const Build& build) {
    return pte::build_tables(builder, all, build);
  }
  auto text(const std::string& string) { return builder.CreateSharedString(string); }

  Offset<wire::Tensor> tensor(const HostTensor& tensor) {
    const uint64_t offset = aligned(data_bytes_);
    data_bytes_ = offset + tensors_.emplace_back(tensor).bytes().size();
    const std::vector<int64_t> sizes(tensor.shape().begin(), tensor.shape().end());
    return wire::CreateTensorDirect(builder, static_cast<int8_t>(tensor.dtype()), &sizes, offset);
  }
  auto tensors(const Tensors& all) {
    return tables(all, [&](const HostTensor& each) { return tensor(each); });
  }

  template <class Root>
  void finish(Offset<Root> root, Sink& sink) {
    builder.Finish(root);
    const Header header{.table_bytes = builder.GetSize(), .data_bytes = aligned(data_bytes_)};
    const auto write = [&](Bytes bytes) {
      sink.write(bytes);
      sink.pad_to(buffer_alignment);
    };
    write(std::as_bytes(std::span(&header, 1)));
    write(pte::finished_bytes(builder));
    for (const HostTensor& each : tensors_) write(each.bytes());
  }

  flatbuffers::FlatBufferBuilder builder;

 private:
  Tensors tensors_;
  uint64_t data_bytes_ = 0;
};

class Reader {
 public:
  explicit Reader(const SharedBytes& file) : budget_(file.bytes.size()) {
    Header header;
    const uint64_t size = file.bytes.size(), start = aligned(sizeof header);
    require(size >= start && std::memcmp(file.bytes.data(), header.magic, sizeof header.magic) == 0,
            "it is not a message between Taper and its runner; does the device's shell print something as it starts?");
    std::memcpy(&header, file.bytes.data(), sizeof header);
    require(header.version == Header::current_version,
            "the message has format version {}, and this build reads version {}; build Taper and its runner from the "
            "same source",
            header.version, Header::current_version);
    require(header.table_bytes < FLATBUFFERS_MAX_BUFFER_SIZE && header.data_bytes <= size &&
                start + aligned(header.table_bytes) + header.data_bytes == size,
            "it is cut short or damaged");
    tables_ = file.slice(start, header.table_bytes);
    data_ = file.slice(size - header.data_bytes, header.data_bytes);
  }

  template <class Root>
  const Root& root() const {
    const Root* found = pte::verified_root<Root>(tables_.bytes);
    require(found != nullptr, "it is damaged");
    return *found;
  }

  std::string text(const flatbuffers::String* stored) {
    check(budget_.spend(stored));
    return std::string(pte::text_of(stored));
  }

  std::vector<uint32_t> numbers(const flatbuffers::Vector<uint32_t>* stored) {
    check(budget_.spend(stored));
    return {items(stored).begin(), items(stored).end()};
  }

  HostTensor tensor(const wire::Tensor& stored) const {
    const std::optional<DType> dtype = dtype_numbered(stored.dtype());
    require(dtype && items(stored.sizes()).size() <= max_rank && stored.offset() <= data_.bytes.size() &&
                stored.offset() % buffer_alignment == 0,
            "a tensor in it is damaged");
    TensorLayout layout{*dtype};
    for (size_t axis = 0; axis < items(stored.sizes()).size(); ++axis)
      layout.shape.push_back(pte::item_at(stored.sizes(), axis));
    require(layout.shape.checked_bytes(size_of(*dtype)), "a tensor in it is damaged");
    layout.strides = layout.shape.contiguous_strides();
    return stored_tensor(data_.slice(stored.offset(), data_.bytes.size() - stored.offset()), layout);
  }
  Tensors tensors(const flatbuffers::Vector<Offset<wire::Tensor>>* stored) const {
    Tensors all;
    for (const wire::Tensor* each : items(stored)) all.push_back(tensor(*each));
    return all;
  }

 private:
  SharedBytes tables_, data_;
  pte::CopyBudget budget_;
};

template <class Enum>
Enum enum_of(uint8_t number, Enum last) {
  require(number <= static_cast<uint8_t>(last), "it is damaged");
  return static_cast<Enum>(number);
}

Offset<wire::Results> build_results(Writer& out, const session::Results& results) {
  const auto outputs = out.tensors(results.outputs);
  const auto updated = out.tables(results.updated_inputs, [&](const session::UpdatedInput& input) {
    return wire::CreateUpdated(out.builder, input.index, out.tensor(input.value));
  });
  return wire::CreateResults(out.builder, outputs, updated);
}

Offset<wire::Trace> build_trace(Writer& out, const Trace& trace) {
  const auto events = out.tables(trace.events, [&](const Trace::Event& event) {
    const auto kernel = out.text(event.kernel);
    return wire::CreateEvent(out.builder, event.instruction, event.start, event.end, kernel,
                             out.builder.CreateVector(event.nodes), event.flops, event.cycles);
  });
  const auto values = out.tables(trace.values, [&](const Trace::Values& each) {
    return wire::CreateValues(out.builder, each.instruction, each.id ? int64_t{*each.id} : -1,
                              out.tensors(each.tensors));
  });
  return wire::CreateTrace(out.builder, trace.start, trace.end, events, values, out.tensors(trace.outputs));
}

Trace read_trace(Reader& in, const wire::Trace& stored) {
  Trace trace{.start = stored.start(), .end = stored.end(), .outputs = in.tensors(stored.outputs())};
  for (const wire::Event* event : items(stored.events())) {
    trace.events.push_back({event->instruction(), event->start(), event->end(), in.text(event->kernel()),
                            in.numbers(event->nodes()), event->flops(), event->cycles()});
  }
  for (const wire::Values* values : items(stored.values())) {
    const auto id = values->id() >= 0 ? std::optional<uint32_t>(values->id()) : std::nullopt;
    trace.values.push_back({values->instruction(), id, in.tensors(values->tensors())});
  }
  return trace;
}

}  // namespace

void write_request(const Request& request, Sink& sink) {
  Writer out;
  const session::SessionOptions& session = request.session;
  const auto calls = out.tables(request.job.calls, [&](const Call& call) {
    const auto method = out.text(call.method);
    return wire::CreateCall(out.builder, method, out.tensors(call.inputs));
  });
  out.finish(wire::CreateRequest(out.builder, out.text(request.trip), out.text(request.program),
                                 out.text(request.program_key), out.text(request.name), request.time_limit,
                                 session.threads, out.builder.CreateVectorOfStrings(session.data_files), session.fuses,
                                 static_cast<uint8_t>(session.profile_level), out.text(session.profile_folder),
                                 session.shared_buffer, out.text(session.htp_performance_mode), session.tensorrt_on_cpu,
                                 static_cast<uint8_t>(request.job.task), calls, request.job.repeat,
                                 static_cast<uint8_t>(request.job.recording)),
             sink);
}

Request read_request(const SharedBytes& file) {
  Reader in(file);
  const auto& stored = in.root<wire::Request>();
  Request request{in.text(stored.trip()), in.text(stored.program()), in.text(stored.program_key()),
                  in.text(stored.name()), stored.time_limit()};
  request.session = {.threads = stored.threads(),
                     .fuses = stored.fuses(),
                     .profile_level = enum_of(stored.profile_level(), session::ProfileLevel::optrace),
                     .profile_folder = in.text(stored.profile_folder()),
                     .shared_buffer = stored.shared_buffer(),
                     .htp_performance_mode = in.text(stored.htp_performance_mode()),
                     .tensorrt_on_cpu = stored.tensorrt_on_cpu()};
  for (const flatbuffers::String* path : items(stored.data_files()))
    request.session.data_files.push_back(in.text(path));
  request.job = {.task = enum_of(stored.task(), Job::Task::profile),
                 .repeat = stored.repeat(),
                 .recording = enum_of(stored.recording(), Job::Recording::delegate_values)};
  for (const wire::Call* call : items(stored.calls()))
    request.job.calls.push_back({in.text(call->method()), in.tensors(call->inputs())});
  return request;
}

void write_reply(const std::string& trip, const Outcome& outcome, Sink& sink) {
  Writer out;
  const auto results = out.tables(outcome.results, [&](const auto& each) { return build_results(out, each); });
  const auto traces = out.tables(outcome.traces, [&](const Trace& each) { return build_trace(out, each); });
  const Timing& times = outcome.timing;
  const auto timing =
      wire::CreateTiming(out.builder, times.median_ms, times.p90_ms, times.min_ms, times.calls, times.peak_rss_bytes);
  out.finish(wire::CreateReply(out.builder, out.text(trip), results, traces, timing, outcome.peak_gflops,
                               outcome.load_ms, outcome.threads, out.builder.CreateVectorOfStrings(outcome.stand_ins)),
             sink);
}

Outcome read_reply(const std::string& trip, const SharedBytes& file) {
  Reader in(file);
  const auto& stored = in.root<wire::Reply>();
  require(in.text(stored.trip()) == trip, "it answers another request");
  const wire::Timing& times = *stored.timing();
  Outcome outcome{.timing = {times.median_ms(), times.p90_ms(), times.min_ms(), times.calls(), times.peak_rss_bytes()},
                  .peak_gflops = stored.peak_gflops(),
                  .load_ms = stored.load_ms(),
                  .threads = stored.threads()};
  for (const flatbuffers::String* text : items(stored.stand_ins())) outcome.stand_ins.push_back(in.text(text));
  for (const wire::Results* each : items(stored.results())) {
    session::Results& results = outcome.results.emplace_back(session::Results{in.tensors(each->outputs())});
    for (const wire::Updated* input : items(each->updated_inputs()))
      results.updated_inputs.push_back({input->index(), in.tensor(*input->value())});
  }
  for (const wire::Trace* trace : items(stored.traces())) outcome.traces.push_back(read_trace(in, *trace));
  return outcome;
}

void require_answers(const Job& job, const session::MethodInfo& method, const Outcome& outcome) {
  const bool is_run = job.task == Job::Task::run;
  const bool traces = job.task == Job::Task::profile || (is_run && job.recording != Job::Recording::nothing);
  bool fits = outcome.results.size() == (is_run ? job.calls.size() : 0) && outcome.traces.empty() != traces;
  for (const Trace& trace : outcome.traces) {
    for (const auto& event : trace.events) fits &= event.instruction < method.instructions.size();
    for (const auto& values : trace.values) fits &= values.instruction < method.instructions.size();
  }
  require(fits, "the runner's reply does not fit the request");
}

std::string file_key(const SharedBytes& contents) {
  return content_key(HostTensor(DType::u8, {std::ssize(contents.bytes)}, contents.bytes.data(), contents.storage));
}

}  // namespace taper::runner
