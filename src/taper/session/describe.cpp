#include "taper/session/describe.h"

#include <algorithm>
#include <map>

#include "taper/session/bundle.h"
#include "taper/session/open_program.h"
#include "taper/session/plan_info.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::session {
namespace {

namespace wire = pte::wire;
using pte::items;

std::string range_text(const wire::Extent& extent) {
  if (extent.max() == INT64_MAX) return fmt::format("at least {}", extent.min());
  return fmt::format("in [{}, {}]", extent.min(), extent.max());
}

std::string operands_of(const wire::Instruction& instruction) {
  if (const auto* call = instruction.call_as_KernelCall()) return join(pte::span_of(call->args()));
  if (const auto* call = instruction.call_as_DelegateCall()) return join(pte::span_of(call->args()));
  if (const auto* move = instruction.call_as_MoveCall()) return fmt::format("{} to {}", move->from(), move->to());
  if (const auto* jump = instruction.call_as_JumpFalseCall()) {
    return fmt::format("to instruction {} unless {}", jump->destination(), jump->condition());
  }
  const auto* free = instruction.call_as_FreeCall();
  return free != nullptr ? std::to_string(free->value()) : "";
}

class Description {
 public:
  explicit Description(bool detailed) : detailed_(detailed) {}

  std::string take() { return std::move(text_); }

  void add_bundle(Bytes bytes) {
    const Bundle bundle = read_bundle(bytes);
    std::map<std::string, size_t> counts;
    for (const TestCase& test : bundle.test_cases) ++counts[test.method];
    line("ExecuTorch bundled program, {}", byte_count(bytes.size()));
    for (const auto& [method, count] : counts) line("  {} for {}", counted(count, "test case"), method);
    add_program(bundle.program);
  }

  void add_program(Bytes bytes) {
    const pte::ProgramFile file = open_program(bytes);
    line("ExecuTorch program, {}, {}", byte_count(bytes.size()), counted(file.plans().size(), "method"));
    for (const wire::Plan* plan : file.plans()) add_method(file, *plan);
    add_named_data(file, detailed_);
  }

  void add_data(Bytes bytes) {
    const pte::DataFile file = check(pte::DataFile::open(bytes));
    line("ExecuTorch data file, {}", byte_count(bytes.size()));
    add_named_data(file, /*each=*/true);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<const Args&...> format, const Args&... args) {
    text_ += fmt::vformat(format, fmt::make_format_args(args...)) + "\n";
  }

  void add_method(const pte::ProgramFile& file, const wire::Plan& plan) {
    const PlanInfo info = read_plan_info(file, plan);
    const MethodInfo& method = info.method;
    line("\nmethod {}", method.name);
    for (size_t index = 0; index < method.inputs.size(); ++index) {
      const bool updated = std::count(info.updated_inputs.begin(), info.updated_inputs.end(), index) > 0;
      line("  input   {}: {}{}", method.inputs[index].name, method.inputs[index].type, updated ? ", updated" : "");
    }
    if (const wire::Signature* signature = file.signature(plan)) add_conditions(*signature);
    for (const Port& port : method.outputs) line("  output  {}: {}", port.name, port.type);
    add_named_tensors(plan);
    line("  memory  {} planned", byte_count(method.arena_bytes));
    line("  {}", counted(method.instructions.size(), "instruction"));
    if (detailed_) {
      add_listing(plan, method);
    } else {
      add_counts(method);
    }
  }

  void add_conditions(const wire::Signature& signature) {
    std::map<std::string_view, std::string> ranges;
    for (const wire::Port* input : items(signature.inputs())) {
      for (const wire::Extent* extent : items(input->extents())) {
        if (extent->min() != extent->max()) ranges.emplace(pte::text_of(extent->text()), range_text(*extent));
      }
    }
    for (const auto& [size, range] : ranges) line("  where   {} is {}", size, range);
    for (const wire::Guard* guard : items(signature.guards())) line("  where   {}", pte::text_of(guard->text()));
  }

  void add_named_tensors(const wire::Plan& plan) {
    size_t external = 0;
    for (const wire::Value* value : items(plan.values())) {
      const wire::Tensor* tensor = value->value_as_Tensor();
      if (tensor == nullptr || tensor->extras() == nullptr) continue;
      if (tensor->extras()->location() == wire::TensorLocation::External) {
        ++external;
      } else if (const std::string_view name = pte::text_of(tensor->extras()->name()); !name.empty()) {
        line("  state   {}: {}", name, type_text(*tensor));
      }
    }
    if (external > 0) line("  needs   {} from a .ptd file", counted(external, "tensor"));
  }

  void add_listing(const wire::Plan& plan, const MethodInfo& method) {
    const auto& instructions = *check(pte::instructions_of(plan));
    for (uint32_t index = 0; index < instructions.size(); ++index) {
      line("    {:>5}  {}({})", index, method.instructions[index].name, operands_of(*instructions[index]));
    }
  }

  void add_counts(const MethodInfo& method) {
    std::map<std::string_view, size_t> counts;
    for (const InstructionInfo& instruction : method.instructions) ++counts[instruction.name];
    for (const auto& [name, count] : counts) line("    {:>5}  {}", count, name);
  }

  void add_named_data(const pte::SegmentedFile& file, bool each) {
    size_t count = 0;
    uint64_t total = 0;
    std::string lines;
    for (const wire::NamedSegment* entry : file.named_data()) {
      const std::string_view key = pte::text_of(entry->key());
      const size_t size = file.bytes_named(*entry).size();
      if (key == pte::debug_key) line("\ndebug data, {}", byte_count(size));
      if (key == pte::signature_key || key == pte::debug_key) continue;
      ++count;
      total += size;
      const std::string type = entry->layout() != nullptr ? type_text(*entry->layout()) + ", " : "";
      if (each) lines += fmt::format("  {}: {}{}\n", key, type, byte_count(size));
    }
    if (count > 0) line("\n{}, {}", counted(count, "named weight"), byte_count(total));
    text_ += lines;
  }

  static std::string type_text(const auto& stored) {
    const pte::StoredType type = check(pte::StoredType::read(stored.dtype(), stored.sizes(), stored.dim_order()));
    return fmt::format("{}{}", type.dtype, type.shape);
  }

  bool detailed_;
  std::string text_;
};

}  // namespace

std::string describe(Bytes file, bool detailed) {
  Description description(detailed);
  switch (pte::format_of(file)) {
    case pte::Format::bundle: description.add_bundle(file); break;
    case pte::Format::data: description.add_data(file); break;
    default: description.add_program(file);
  }
  return description.take();
}

}  // namespace taper::session
