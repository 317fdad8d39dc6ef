#include "taper/backends/cortex_m/compile/builder.h"

#include <cstring>
#include <map>

#include "taper/emit/memory_plan.h"

namespace taper::backends::cortex_m {

using partition::row_major;

/// Lays the temporaries out in the workspace, and the constants that steps use in the blob.
class Builder::Writer {
 public:
  Writer(const Builder& builder, size_t outputs)
      : buffers_(builder.buffers_),
        drafts_(builder.steps_),
        inputs_(builder.inputs_),
        workspace_(emit::plan_memory(lifetimes())),
        first_output_(inputs_ + (workspace_.bytes > 0 ? 1 : 0)),
        blob_(data_of(Header{blob_magic, blob_version, inputs_, static_cast<uint32_t>(first_output_ + outputs),
                             static_cast<uint32_t>(drafts_.size())})) {}

  partition::DelegateBlob write() && {
    blob_.resize(sizeof(Header) + drafts_.size() * sizeof(Step));
    for (size_t index = 0; index < drafts_.size(); ++index) {
      const Step step = step_of(drafts_[index]);
      std::memcpy(&blob_[sizeof(Header) + index * sizeof(Step)], &step, sizeof(Step));
    }
    return {.backend_id = std::string(backend_id),
            .bytes = std::move(blob_),
            .workspace_bytes = narrow(static_cast<int64_t>(workspace_.bytes))};
  }

 private:
  /// One for each buffer, and empty unless that is a temporary.
  std::vector<emit::Lifetime> lifetimes() const {
    std::vector<emit::Lifetime> lives(buffers_.size());
    for (size_t index = 0; index < drafts_.size(); ++index) {
      std::vector<View> views = drafts_[index].inputs;
      views.push_back(drafts_[index].result);
      if (drafts_[index].scratch) views.push_back(*drafts_[index].scratch);
      for (const View& view : views) {
        if (buffers_[view.buffer].kind != Buffer::Kind::temporary) continue;
        emit::Lifetime& life = lives[view.buffer];
        life = {static_cast<uint64_t>(buffers_[view.buffer].bytes), life.bytes > 0 ? life.first : index, index};
      }
    }
    // The planner's time grows with the lifetimes that overlap, so the empty ones each get a step of their own.
    for (size_t buffer = 0; buffer < lives.size(); ++buffer) {
      if (lives[buffer].bytes == 0) lives[buffer].first = lives[buffer].last = drafts_.size() + buffer;
    }
    return lives;
  }

  Place store(Bytes bytes) {
    const size_t offset = align_up(blob_.size(), blob_alignment);
    blob_.resize(offset);
    append(blob_, bytes);
    narrow(std::ssize(blob_));
    return {Place::in_blob, static_cast<uint32_t>(offset), static_cast<uint32_t>(bytes.size())};
  }

  Place start_of(size_t index) {
    const Buffer& buffer = buffers_[index];
    switch (buffer.kind) {
      case Buffer::Kind::input: return {buffer.index};
      case Buffer::Kind::output: return {first_output_ + buffer.index};
      case Buffer::Kind::temporary: return {inputs_, static_cast<uint32_t>(workspace_.offsets[index])};
      case Buffer::Kind::constant: break;
    }
    const auto [stored, is_new] = constants_.try_emplace(index);
    if (is_new) stored->second = store(buffer.elements.bytes());
    return stored->second;
  }

  Place place_of(const View& view) {
    const Place start = start_of(view.buffer);
    return {start.argument, static_cast<uint32_t>(start.offset + view.offset * view.element_size),
            static_cast<uint32_t>(view.extent() * view.element_size)};
  }

  Step step_of(const Draft& draft) {
    Step step{.kernel = draft.kernel,
              .parameters = store(draft.parameters),
              .result = place_of(draft.result),
              .provenance = draft.provenance};
    for (size_t i = 0; i < draft.inputs.size(); ++i) step.inputs[i] = place_of(draft.inputs[i]);
    if (draft.scratch) step.scratch = place_of(*draft.scratch);
    if (draft.shown) step.provenance.place = place_of(*draft.shown);
    return step;
  }

  const std::vector<Buffer>& buffers_;
  const std::vector<Draft>& drafts_;
  uint32_t inputs_;
  emit::MemoryPlan workspace_;
  uint32_t first_output_;
  Data blob_;
  std::map<size_t, Place> constants_;
};

View Builder::add_buffer(Buffer buffer, const Sizes& shape, const Order& order, DType dtype) {
  View view = View::dense(buffers_.size(), shape, order);
  view.element_size = static_cast<int64_t>(size_of(dtype));
  buffer.bytes = narrow(view.count() * view.element_size);
  buffers_.push_back(std::move(buffer));
  return view;
}

View Builder::input(const Sizes& shape, DType dtype) {
  return add_buffer({.kind = Buffer::Kind::input, .index = inputs_++}, shape, row_major(std::ssize(shape)), dtype);
}

View Builder::constant(const HostTensor& tensor) {
  const Shape& shape = tensor.shape();
  return add_buffer({.kind = Buffer::Kind::constant, .elements = tensor}, {shape.begin(), shape.end()},
                    row_major(shape.rank()), tensor.dtype());
}

View Builder::temporary(const Sizes& shape, const Order& order, DType dtype) {
  return add_buffer({.kind = Buffer::Kind::temporary}, shape, order, dtype);
}

void Builder::add_step(KernelId kernel, Data parameters, std::vector<View> inputs, const View& result,
                       int64_t scratch_bytes) {
  steps_.push_back({kernel, std::move(parameters), std::move(inputs), result, std::nullopt, work_});
  if (scratch_bytes > 0) steps_.back().scratch = temporary({scratch_bytes}, {0});
}

void Builder::copy(const View& from, const View& to) {
  add_step(KernelId::copy, data_of(loops_over(to, {from})), {from}, to);
}

View Builder::arranged(const View& x, const Order& order) {
  if (x.is_dense_in(order)) {
    View same = x;
    same.strides = View::dense(x.buffer, x.shape, order).strides;
    return same;
  }
  if (buffers_[x.buffer].kind == Buffer::Kind::constant) {
    const View moved = x.permuted(order);
    const int8_t* first = buffers_[x.buffer].elements.data<int8_t>() + x.offset;
    const HostTensor elements = HostTensor::copy_of({DType::i8, Shape(moved.shape), Shape(moved.strides), first});
    return View::dense(constant(elements).buffer, x.shape, order);
  }
  View result = temporary(x.shape, order);
  copy(x, result);
  return result;
}

View Builder::reshaped(const View& x, const Sizes& shape) {
  const Order own = x.order();
  const std::optional<Order> kept =
      x.is_dense_in(own) ? partition::order_of_view({x.shape.begin(), x.shape.end()}, own, {shape.begin(), shape.end()})
                         : std::nullopt;
  const View source = kept ? x : arranged(x, row_major(x.rank()));
  View result = View::dense(source.buffer, shape, kept.value_or(row_major(std::ssize(shape))));
  result.offset = source.offset;
  return result;
}

void Builder::begin_work(std::array<uint32_t, 2> nodes) {
  work_ = {.nodes = nodes};
  first_of_work_ = steps_.size();
}

void Builder::end_work(uint32_t value, const View& elements) {
  if (steps_.size() == first_of_work_ || steps_.back().result.buffer != elements.buffer) return;
  steps_.back().shown = elements;
  steps_.back().provenance = {.nodes = work_.nodes,
                              .value = value,
                              .rank = static_cast<int32_t>(elements.rank()),
                              .sizes = per_axis(elements.shape, 1),
                              .strides = per_axis(elements.strides, 0)};
}

partition::DelegateBlob Builder::finish(std::span<const View> outputs) && {
  work_ = {};
  for (uint32_t index = 0; index < outputs.size(); ++index) {
    View output = outputs[index];
    const Order order = row_major(output.rank());
    const bool is_whole_temporary = buffers_[output.buffer].kind == Buffer::Kind::temporary &&
                                    output.is_dense_in(order) &&
                                    output.count() * output.element_size == buffers_[output.buffer].bytes;
    if (!is_whole_temporary) copy(outputs[index], output = temporary(output.shape, order));
    buffers_[output.buffer].kind = Buffer::Kind::output;
    buffers_[output.buffer].index = index;
  }
  return Writer(*this, outputs.size()).write();
}

}  // namespace taper::backends::cortex_m
