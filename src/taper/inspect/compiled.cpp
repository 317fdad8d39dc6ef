#include "taper/inspect/compiled.h"

#include <algorithm>

#include "taper/formats/identify/identify.h"
#include "taper/session/bundle.h"
#include "taper/session/open_program.h"
#include "taper/session/plan_info.h"
#include "taper/support/error_context.h"
#include "taper/support/mapped_file.h"
#include "taper/support/text.h"

namespace taper::inspect {
namespace {

namespace wire = pte::wire;
using pte::items;

const wire::Plan& find_plan(const pte::ProgramFile& file, std::string_view name) {
  if (name.empty() && file.plans().size() == 1) return *file.plans()[0];
  if (name.empty()) name = "forward";
  std::vector<std::string_view> names;
  for (const wire::Plan* plan : file.plans()) {
    if (names.emplace_back(pte::text_of(plan->name())) == name) return *plan;
  }
  refuse("the program has no method '{}'; it has {}", name, names.empty() ? "none" : join(names));
}

MethodDebug debug_for(const session::MethodInfo& method, Bytes data) {
  for (MethodDebug& debug : decode_debug_data(data)) {
    const auto is_known = [&](const session::InstructionInfo& each) {
      return !each.node || debug.find_node(each.node);
    };
    if (debug.name == method.name && std::all_of(method.instructions.begin(), method.instructions.end(), is_known))
      return std::move(debug);
  }
  refuse("the debug data belongs to another program");
}

/// Where the plan keeps its tensors. Its memories are laid end to end.
class MemoryMap {
 public:
  explicit MemoryMap(const wire::Plan& plan) : plan_(plan) {
    const auto& instructions = *check(pte::instructions_of(plan));
    note_uses(plan.inputs(), 0);
    for (uint32_t index = 0; index < instructions.size(); ++index) {
      if (const auto* call = instructions[index]->call_as_KernelCall()) note_uses(call->args(), index);
      if (const auto* call = instructions[index]->call_as_DelegateCall()) note_uses(call->args(), index);
    }
    note_uses(plan.outputs(), std::max(instructions.size(), 1U) - 1);
  }

  std::vector<Compiled::Allocation> allocations() const {
    std::vector<Compiled::Allocation> all;
    for (const auto& [value, allocation] : by_value_) all.push_back(allocation);
    return all;
  }

 private:
  void note_uses(const flatbuffers::Vector<int32_t>* values, uint32_t instruction) {
    for (const int32_t index : items(values)) {
      const auto* list =
          pte::has_index(plan_.values(), index) ? plan_.values()->Get(index)->value_as_TensorList() : nullptr;
      note_use(index, instruction);
      for (const int32_t item : items(list != nullptr ? list->items() : nullptr)) note_use(item, instruction);
    }
  }

  void note_use(int32_t index, uint32_t instruction) {
    const auto* tensor =
        pte::has_index(plan_.values(), index) ? plan_.values()->Get(index)->value_as_Tensor() : nullptr;
    if (tensor == nullptr || tensor->allocation() == nullptr) return;
    const wire::Allocation& place = *tensor->allocation();
    uint64_t offset = uint64_t{place.offset_high()} << 32 | place.offset_low();
    for (uint32_t id = 1; id < std::min(place.memory_id(), items(plan_.memory_sizes()).size()); ++id)
      offset += static_cast<uint64_t>(pte::item_at(plan_.memory_sizes(), id));
    const pte::StoredType type = check(pte::StoredType::read(tensor->dtype(), tensor->sizes(), tensor->dim_order()));
    const Compiled::Allocation fresh{offset, type.bytes, instruction, 0, fmt::format("{}{}", type.dtype, type.shape)};
    by_value_.try_emplace(index, fresh).first->second.last = instruction;
  }

  const wire::Plan& plan_;
  std::map<int32_t, Compiled::Allocation> by_value_;
};

}  // namespace

Compiled read_compiled(const SharedBytes& file, std::string_view method, const std::string& debug_file) {
  const bool bundled = identify(file) == FileKind::bpte;
  const pte::ProgramFile program =
      session::open_program(bundled ? session::read_bundle(file.bytes).program : file.bytes);
  const wire::Plan& plan = find_plan(program, method);
  session::PlanInfo info = session::read_plan_info(program, plan);
  std::erase_if(info.method.inputs, [](const session::Port& port) { return !port.is_tensor; });
  Compiled compiled{std::move(info.method), info.updated_inputs.size(), {}, MemoryMap(plan).allocations()};
  if (!debug_file.empty()) {
    const SharedBytes data = MappedFile::open(debug_file);
    compiled.debug = within(debug_file, [&] { return debug_for(compiled.method, data.bytes); });
    return compiled;
  }
  for (const wire::NamedSegment* entry : program.named_data()) {
    if (pte::text_of(entry->key()) == pte::debug_key)
      compiled.debug = debug_for(compiled.method, program.bytes_named(*entry));
  }
  return compiled;
}

}  // namespace taper::inspect
