#include "taper/cpu/planner.h"

#include <algorithm>

#include "taper/cpu/weight_store.h"

namespace taper::cpu {

Planner::Planner(Resources& resources, PackedWeights& packed) : resources_(resources), packed_(packed) {
  add_buffer({});  // What a default Ref points to.
}

Stage& Planner::begin_stage() {
  stage_scratch_bytes_ = 0;
  return plan_.stages.emplace_back();
}

void Planner::add_step(std::string_view kernel, uint64_t flops, std::function<void(Frame&)> run) {
  plan_.stages.back().steps.push_back({std::string(kernel).append(" ").append(kernels().name), flops, std::move(run)});
}

Ref Planner::add_buffer(const Buffer& buffer) {
  plan_.buffers.push_back(buffer);
  return {static_cast<uint32_t>(plan_.buffers.size() - 1)};
}

View Planner::argument(size_t index, const Type& type) {
  const Ref start = add_buffer({.kind = Buffer::Kind::argument, .place = index});
  return {start, type.dtype, type.shape, type.shape.contiguous_strides()};
}

View Planner::constant(const void* data, const Type& type) {
  const Ref start = add_buffer({.address = static_cast<const std::byte*>(data)});
  return {start, type.dtype, type.shape, type.shape.contiguous_strides()};
}

View Planner::scalar(float value) { return {add_buffer({.kind = Buffer::Kind::scalar, .value = value})}; }

bool Planner::move_to_argument(const View& view, size_t index) {
  Buffer& buffer = plan_.buffers[view.start.buffer];
  const bool whole = view.is_dense() && view.shape.numel() * size_of(view.dtype) == buffer.bytes;
  if (buffer.kind != Buffer::Kind::temporary || !whole) return false;
  buffer = {.kind = Buffer::Kind::argument, .place = index};
  return true;
}

size_t Planner::checked_bytes(const Shape& shape, size_t element_size) {
  constexpr size_t limit = size_t{1} << 48;
  const size_t bytes = shape.checked_bytes(element_size).value_or(limit);
  too_large_ = too_large_ || bytes >= limit - requested_bytes_;
  if (too_large_) return 0;
  requested_bytes_ += bytes;
  return bytes;
}

View Planner::allocate(const Shape& shape, const Order& order, DType dtype) {
  const size_t stage = plan_.stages.size() - 1;
  const Ref start =
      add_buffer({Buffer::Kind::temporary, nullptr, 0, checked_bytes(shape, size_of(dtype)), stage, stage});
  return {start, dtype, shape, permuted(permuted(shape, order).contiguous_strides(), inverse(order))};
}

const View& Planner::use(const View& view) {
  plan_.buffers[view.start.buffer].last_stage = plan_.stages.size() - 1;
  return view;
}

size_t Planner::reserve_scratch(int64_t count, size_t element_size) {
  const size_t offset = stage_scratch_bytes_;
  stage_scratch_bytes_ += align_up(checked_bytes({count}, element_size), buffer_alignment);
  plan_.scratch_bytes = std::max(plan_.scratch_bytes, stage_scratch_bytes_);
  return offset;
}

bool Planner::has_room_for_table(int64_t count, size_t item_size) {
  constexpr size_t never_too_much = size_t{1} << 20;
  table_bytes_ += checked_bytes({count}, item_size);
  // Tables are on the heap, so the block is only a question to the allocator. Its pages are never touched.
  if (!too_large_ && table_bytes_ > never_too_much)
    too_large_ = !allocate_block(resources_.allocator, table_bytes_).ok();
  return !too_large_;
}

Ref Planner::pack(std::initializer_list<View> sources, std::initializer_list<int64_t> form, int64_t floats, Pack pack) {
  PackKey key(form);
  for (const View& source : sources) {
    const std::byte* address = plan_.buffers[source.start.buffer].address;
    if (address == nullptr) {
      const Ref target = allocate({floats}).start;
      add_step("pack", 0, [target, pack = std::move(pack)](Frame& frame) { pack(frame, frame.at(target), nullptr); });
      return target;
    }
    key.insert(key.end(), {reinterpret_cast<intptr_t>(address) + source.start.byte_offset, source.rank()});
    key.insert(key.end(), source.shape.begin(), source.shape.end());
    key.insert(key.end(), source.strides.begin(), source.strides.end());
  }
  Ref& ref = pack_refs_[key];
  if (ref) return ref;
  if (const SharedBlock known = resources_.weights.find_packed(key)) {
    packed_[key] = known;
    return ref = add_buffer({.address = known.get()});
  }
  ref = add_buffer({});
  pending_.push_back({std::move(key), ref.buffer, pending_bytes_, std::move(pack)});
  pending_bytes_ += align_up(checked_bytes({floats}, sizeof(float)), buffer_alignment);
  return ref;
}

// One block in the order of use gets huge pages, and lets a prefetch run on from each layer into the next.
Status Planner::pack_pending(const runtime::NamedData& named_data) {
  if (pending_.empty()) return {};
  TAPER_ASSIGN(const SharedBlock block, resources_.weights.allocate_packed(pending_bytes_));
  for (size_t i = 0; i < plan_.buffers.size(); ++i)
    plan_.addresses[i] = const_cast<std::byte*>(plan_.buffers[i].address);
  const Frame frame{kernels(), resources_.pool, plan_.addresses};
  for (const PendingPack& pending : pending_) {
    const SharedBlock target(block, block.get() + pending.byte_offset);
    pending.pack(frame, reinterpret_cast<float*>(target.get()), [&](Bytes bytes) { named_data.done_with(bytes); });
    plan_.buffers[pending.buffer].address = target.get();
    packed_[pending.key] = target;
    resources_.weights.add_packed(pending.key, target);
  }
  return {};
}

Result<Plan> Planner::finish(std::vector<Type> outputs, const runtime::NamedData& named_data) && {
  TAPER_CHECK(!too_large_, out_of_memory, "the CPU engine's graph needs more memory than it may use");
  plan_.outputs = std::move(outputs);
  plan_.addresses.resize(plan_.buffers.size());
  plan_.temporary_bytes = place_temporaries(plan_.buffers);
  TAPER_TRY(pack_pending(named_data));
  return std::move(plan_);
}

}  // namespace taper::cpu
