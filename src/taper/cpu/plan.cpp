#include "taper/cpu/plan.h"

#include <algorithm>

namespace taper::cpu {
namespace {

std::byte* address_of(Buffer& buffer, EValue::List args, std::byte* workspace) {
  switch (buffer.kind) {
    case Buffer::Kind::argument: return args[buffer.place]->tensor().data<std::byte>();
    case Buffer::Kind::temporary: return workspace + buffer.place;
    case Buffer::Kind::scalar: return reinterpret_cast<std::byte*>(&buffer.value);
    default: return const_cast<std::byte*>(buffer.address);
  }
}

}  // namespace

size_t place_temporaries(std::span<Buffer> buffers) {
  // The lowest gap that fits is the memory most likely to be in cache.
  std::vector<const Buffer*> live;
  size_t total = 0;
  // Searching the gaps between very many would take quadratic time, so they become one block that lives as long as any.
  constexpr size_t most_live = 512;
  Buffer merged;
  for (Buffer& buffer : buffers) {
    if (buffer.kind != Buffer::Kind::temporary) continue;
    std::erase_if(live, [&](const Buffer* other) { return other->last_stage < buffer.first_stage; });
    if (live.size() > most_live) {
      merged.last_stage = (*std::ranges::max_element(live, {}, &Buffer::last_stage))->last_stage;
      merged.bytes = live.back()->place + live.back()->bytes;
      live = {&merged};
    }
    buffer.place = 0;
    auto next = live.begin();
    for (; next != live.end() && buffer.place + buffer.bytes > (*next)->place; ++next) {
      buffer.place = align_up((*next)->place + (*next)->bytes, buffer_alignment);
    }
    live.insert(next, &buffer);
    total = std::max(total, buffer.place + buffer.bytes);
  }
  return align_up(total, buffer_alignment);
}

Status run_plan(Plan& plan, Resources& resources, EValue::List args, runtime::Tracer* tracer) {
  std::byte* workspace = resources.workspace.get();
  for (size_t i = 0; i < plan.buffers.size(); ++i) plan.addresses[i] = address_of(plan.buffers[i], args, workspace);
  Frame frame{**resources.kernels, resources.pool, plan.addresses, workspace + plan.temporary_bytes,
              plan.scratch_bytes};
  for (const Stage& stage : plan.stages) {
    for (const Step& step : stage.steps) {
      if (tracer != nullptr) tracer->begin_step();
      step.run(frame);
      if (tracer != nullptr) tracer->end_step({step.kernel, stage.debug_ids, step.flops});
      if (!frame.status.ok()) return frame.status;
    }
    if (tracer != nullptr && stage.value_debug_id != no_debug_id && tracer->wants_values()) {
      const View& view = stage.result;
      tracer->value(stage.value_debug_id, {view.dtype, view.shape, view.strides, frame.at<std::byte>(view.start)});
    }
  }
  return {};
}

}  // namespace taper::cpu
