#include "taper/runtime/program.h"

namespace taper::runtime {
namespace {

/// Names as many of the missing operators and back ends as a Status has room for.
Status check_nothing_missing(const pte::ProgramFile& file, const Environment& environment) {
  Status status;
  for_each_missing(file, environment, [&status](std::string_view kind, std::string_view name) {
    status = status.ok() ? fail(Code::unsupported, "this runtime lacks ", kind, " ", name)
                         : fail(Code::unsupported, status.message(), ", ", kind, " ", name);
  });
  return status;
}

}  // namespace

Program::~Program() { unload(); }

void Program::unload() {
  for (Method& method : methods_) method.interpreter_.unload();
  methods_ = {};
}

Status Program::load(const pte::ProgramFile& file) {
  Status status = load_methods(file);
  if (!status.ok()) unload();
  reset_state();
  return status;
}

Status Program::load_methods(const pte::ProgramFile& file) {
  TAPER_TRY(check_nothing_missing(file, environment_));
  TAPER_TRY(weights_.load(file, environment_, memory_));
  LoadContext context{file, environment_, weights_, memory_, nullptr, file.flatbuffer_bytes()};
  TAPER_ASSIGN(context.shared_state, load_shared_state(file));
  TAPER_ASSIGN(methods_, memory_.array<Method>(file.plans().size()));
  for (uint32_t index = 0; index < methods_.size(); ++index) {
    const pte::wire::Plan& plan = *file.plans()[index];
    TAPER_TRY(methods_[index].load(plan, context).within({"method '", pte::text_of(plan.name()), "'"}));
  }
  return {};
}

Result<Arena*> Program::load_shared_state(const pte::ProgramFile& file) {
  int64_t size = 0;
  for (const pte::wire::Plan* plan : file.plans()) {
    if (!pte::has_index(plan->memory_sizes(), pte::state_memory_id)) continue;
    const int64_t own_size = pte::item_at(plan->memory_sizes(), pte::state_memory_id);
    if (size != 0 && own_size != 0 && own_size != size) return nullptr;
    if (own_size != 0) size = own_size;
  }
  TAPER_ASSIGN(shared_state_, Arena::allocate(size, memory_));
  return &shared_state_;
}

Method* Program::find_method(std::string_view name) {
  for (Method& method : methods_) {
    if (method.name() == name) return &method;
  }
  return nullptr;
}

void Program::reset_state() {
  shared_state_.zero();
  for (Method& method : methods_) method.values_.reset_tensors();
}

}  // namespace taper::runtime
