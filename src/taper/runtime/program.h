#pragma once

#include <span>
#include <string_view>

#include "taper/formats/pte/files.h"
#include "taper/runtime/environment.h"
#include "taper/runtime/method.h"

namespace taper::runtime {

/// A .pte file, verified and ready to run, with its own memory and state. One thread calls it at a time.
class Program {
 public:
  explicit Program(const Environment& environment)
      : environment_(environment), memory_(environment.allocator, environment.memory_limit) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Checks and loads every method. Call it once; the file's bytes must outlive this program.
  Status load(const pte::ProgramFile& file);

  /// In the file's order. Empty unless `load` succeeded.
  std::span<Method> methods() { return methods_; }
  /// Null if there is none of that name.
  Method* find_method(std::string_view name);

  /// Gives every mutable buffer its initial value again.
  void reset_state();

 private:
  Status load_methods(const pte::ProgramFile& file);
  Result<Arena*> load_shared_state(const pte::ProgramFile& file);
  void unload();

  Environment environment_;
  Memory memory_;
  NamedWeights weights_;
  Arena shared_state_;
  std::span<Method> methods_;
};

/// Calls `visit("operator", name)` or `visit("back end", id)` for each use of something that `environment` lacks.
template <class Visit>
void for_each_missing(const pte::ProgramFile& file, const Environment& environment, Visit visit) {
  for (const pte::wire::Plan* plan : file.plans()) {
    for (const pte::wire::Delegate* delegate : pte::items(plan->delegates())) {
      const std::string_view id = pte::text_of(delegate->id());
      if (find_loader(environment.loaders, id) == nullptr) visit("back end", id);
    }
    for (const pte::wire::Operator* op : pte::items(plan->operators())) {
      const pte::OperatorName name(*op);
      if (name.text() != pte::view_operator && kernels::find_kernel(environment.kernels, name.text()) == nullptr) {
        visit("operator", name.text());
      }
    }
  }
}

}  // namespace taper::runtime
