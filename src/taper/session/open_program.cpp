#include "taper/session/open_program.h"

#include <set>

#include "taper/formats/pte/copy_budget.h"
#include "taper/support/error.h"

namespace taper::session {
namespace {

namespace wire = pte::wire;
using pte::items;

void count_signature(const wire::Signature& signature, pte::CopyBudget& budget) {
  for (const auto* ports : {signature.inputs(), signature.outputs()}) {
    for (const wire::Port* port : items(ports)) {
      check(budget.spend(1U, port->name(), port->extents()));
      for (const wire::Extent* extent : items(port->extents())) check(budget.spend(extent->text()));
    }
  }
  for (const wire::Guard* guard : items(signature.guards())) check(budget.spend(1U, guard->text()));
}

void count_instructions(const wire::Plan& plan, pte::CopyBudget& budget) {
  for (const wire::Instruction* instruction : *check(pte::instructions_of(plan))) {
    if (const auto* call = instruction->call_as_KernelCall()) check(budget.spend(call->args()));
    const auto* call = instruction->call_as_DelegateCall();
    if (call != nullptr && pte::has_index(plan.delegates(), call->delegate()))
      check(budget.spend(call->args(), plan.delegates()->Get(call->delegate())->id()));
  }
}

}  // namespace

pte::ProgramFile open_program(Bytes bytes) {
  const pte::ProgramFile file = check(pte::ProgramFile::open(bytes));
  require(file.plans().size() <= limits::methods, "the program has {} methods, and the limit is {}",
          file.plans().size(), limits::methods);
  pte::CopyBudget budget(bytes.size());
  for (const wire::NamedSegment* entry : file.named_data()) check(budget.spend(entry->key()));
  std::set<std::string_view> names;
  for (const wire::Plan* plan : file.plans()) {
    // A host finds a method, and all that it knows of it, by name.
    const std::string_view name = pte::text_of(plan->name());
    require(!name.empty() && names.insert(name).second, "the file is damaged: a method has no name of its own");
    check(budget.spend(plan->name(), plan->inputs(), plan->outputs(), plan->memory_sizes()));
    if (const auto* trees = plan->containers()) check(budget.spend(trees->inputs(), trees->outputs()));
    if (const wire::Signature* signature = file.signature(*plan)) count_signature(*signature, budget);
    count_instructions(*plan, budget);
    for (const wire::Value* value : items(plan->values())) {
      const wire::Tensor* tensor = value->value_as_Tensor();
      if (tensor != nullptr && tensor->extras() != nullptr) check(budget.spend(tensor->extras()->name()));
    }
    for (const wire::Delegate* delegate : items(plan->delegates())) {
      const Result<Bytes> blob = file.blob_of(*delegate);
      check(budget.spend(delegate->id(), blob.ok() ? blob->size() : 0));
    }
  }
  return file;
}

}  // namespace taper::session
