#include "taper/kernels/registry/registry.h"

#include <deque>
#include <mutex>
#include <string>

#include "taper/support/error.h"

namespace taper::kernels {
namespace {

using Kernels = std::vector<Kernel>;

struct Registry {
  std::mutex mutex;
  std::deque<std::string> names;
  /// Replaced and never changed, because loaded programs point into it.
  std::shared_ptr<const Kernels> kernels = std::make_shared<Kernels>(all_kernels().begin(), all_kernels().end());
};

Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

void register_kernel(const Kernel& kernel) {
  require(kernel.name.find("::") != std::string_view::npos,
          "expected a kernel's name like 'mylib::swiglu.out', found '{}'", kernel.name);
  require(kernel.run, "the kernel {} has no function to run", kernel.name);
  Registry& known = registry();
  const std::lock_guard lock(known.mutex);
  require(find_kernel(*known.kernels, kernel.name) == nullptr, "there is already a kernel {}", kernel.name);
  auto extended = std::make_shared<Kernels>(*known.kernels);
  extended->emplace_back(kernel).name = known.names.emplace_back(kernel.name);
  known.kernels = std::move(extended);
}

std::shared_ptr<const Kernels> registered_kernels() {
  const std::lock_guard lock(registry().mutex);
  return registry().kernels;
}

}  // namespace taper::kernels
