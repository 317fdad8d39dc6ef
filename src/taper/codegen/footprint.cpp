#include "taper/codegen/footprint.h"

#include <algorithm>
#include <map>
#include <memory>

#include "taper/backends/arm/ethos_u/loader.h"
#include "taper/backends/cortex_m/kernels/kernel.h"
#include "taper/backends/neutron/board/loader.h"
#include "taper/backends/neutron/payload/payload.h"
#include "taper/firmware/backend.h"
#include "taper/firmware/fixed_arena.h"
#include "taper/firmware/loaded_model.h"
#include "taper/runtime/create.h"
#include "taper/support/error.h"
#include "taper/support/heap_allocator.h"
#include "taper/support/text.h"

namespace taper::codegen {
namespace {

namespace cortex_m = backends::cortex_m;
namespace ethos_u = backends::ethos_u;
namespace neutron = backends::neutron;

/// Gives memory from the heap, and counts what a `firmware::FixedArena` would have used for it.
class Meter final : public Allocator {
 public:
  void* allocate(size_t bytes, size_t alignment) override { return allocate_table(bytes, bytes, alignment); }
  void* allocate_table(size_t bytes, size_t narrow_bytes, size_t alignment) override {
    used = firmware::FixedArena::start_after(used, alignment) + bytes;
    narrow_used = firmware::FixedArena::start_after(narrow_used, alignment) + narrow_bytes;
    return heap_.allocate(bytes, alignment);
  }
  void release(void* /*block*/) override {}

  size_t used = 0, narrow_used = 0;

 private:
  HeapAllocator heap_;
};

// Loading does not start an NPU, so the real run halves are measured over drivers that do nothing.

class IdleEthosU final : public ethos_u::Driver {
 public:
  Status invoke(const ethos_u::Stream& /*stream*/, const ethos_u::Memory& /*memory*/) override { return {}; }
};

runtime::DelegateLoader* create_idle_ethos_u(const taper_firmware_model& /*model*/, Allocator& allocator) {
  static IdleEthosU driver;
  alignas(ethos_u::alignment) static std::byte never_used;
  return runtime::create<ethos_u::Loader>(allocator, driver, ethos_u::Memory{{&never_used, UINT32_MAX}});
}

constexpr size_t idle_neutron_context = buffer_alignment;

runtime::DelegateLoader* create_idle_neutron(const taper_firmware_model& /*model*/, Allocator& allocator) {
  static constexpr neutron::Driver driver{[] { return idle_neutron_context; },
                                          [](const neutron::DriverModel*, void**) { return 0; }, nullptr,
                                          [](void*) { return 0; }};
  return runtime::create<backends::NeutronBoardLoader>(allocator, driver);
}

class NoNamedData final : public runtime::NamedData {
 public:
  std::optional<Bytes> find(std::string_view /*key*/) const override { return std::nullopt; }
  void done_with(Bytes /*bytes*/) const override {}
};

/// What generated code will list, by name.
class Registry {
 public:
  void add(const pte::ProgramFile& file, const pte::wire::Plan& plan) {
    for (const pte::wire::Operator* op : pte::items(plan.operators())) {
      const pte::OperatorName name(*op);
      if (name.text() == pte::view_operator) continue;
      const kernels::Kernel* kernel = kernels::find_kernel(kernels::all_kernels(), name.text());
      require(kernel, "firmware has no kernel for {}", name.text());
      kernels_[std::string(name.text())] = {*kernel};
    }
    for (const pte::wire::Delegate* delegate : pte::items(plan.delegates()))
      add_delegate(pte::text_of(delegate->id()), check(file.blob_of(*delegate)));
  }

  Footprint measure(Bytes program) && {
    const auto kernels = listed(kernels_, footprint_.kernels);
    const auto cortex_m_kernels = listed(cortex_m_kernels_, footprint_.cortex_m_kernels);
    const auto backends = listed(backends_, footprint_.backends);
    const taper_firmware_model model{reinterpret_cast<const unsigned char*>(program.data()), program.size(),
                                     kernels.data(), cortex_m_kernels.data(), backends.data()};
    Meter meter;
    std::destroy_at(check(taper_firmware::load(model, meter)));
    const size_t contexts = footprint_.neutron_contexts * idle_neutron_context;
    footprint_.arena_bytes = meter.narrow_used - contexts;
    footprint_.host_arena_bytes = meter.used - contexts;
    return std::move(footprint_);
  }

 private:
  template <class T>
  using ByName = std::map<std::string, T>;

  template <class T>
  static std::vector<const T*> listed(const ByName<T>& items, std::vector<std::string>& names) {
    std::vector<const T*> list;
    for (const auto& [name, item] : items) {
      names.push_back(name);
      list.push_back(&item);
    }
    list.push_back(nullptr);
    return list;
  }

  void add_delegate(std::string_view id, Bytes bytes) {
    if (id == cortex_m::backend_id) {
      backends_["cortex_m"] = taper_backend_cortex_m;
      const cortex_m::Blob blob = check(cortex_m::Blob::read(bytes));
      for (const cortex_m::Step& step : blob.steps()) {
        if (const cortex_m::Kernel* kernel = cortex_m::find_kernel(cortex_m::all_kernels(), step.kernel))
          cortex_m_kernels_[std::string(kernel->name)] = *kernel;
      }
    } else if (id == ethos_u::backend_id) {
      backends_["ethos_u"] = {create_idle_ethos_u};
      const uint64_t scratch = check(ethos_u::Stream::read(bytes, NoNamedData())).scratch_size;
      footprint_.ethos_u_scratch_bytes = std::max(footprint_.ethos_u_scratch_bytes, scratch);
    } else {
      require(id == neutron::backend_id, "firmware has no back end {}", id);
      backends_["neutron"] = {create_idle_neutron};
      ++footprint_.neutron_contexts;
    }
  }

  ByName<taper_kernel> kernels_;
  ByName<cortex_m::Kernel> cortex_m_kernels_;
  ByName<taper_firmware_backend> backends_;
  Footprint footprint_;
};

void require_bounded_sizes(const pte::wire::Plan& plan) {
  for (const pte::wire::Value* value : pte::items(plan.values())) {
    const pte::wire::Tensor* tensor = value->value_as_Tensor();
    require(tensor == nullptr || tensor->dynamism() != pte::wire::Dynamism::Unbounded,
            "method '{}' has a tensor whose size has no bound, or a huge one, so no arena fits it; give each dynamic "
            "dimension a max when exporting, or use --max-dynamic-size",
            pte::text_of(plan.name()));
  }
}

}  // namespace

Footprint footprint_of(Bytes program) {
  const pte::ProgramFile file = check(pte::ProgramFile::open(program));
  Registry registry;
  for (const pte::wire::Plan* plan : file.plans()) {
    require_bounded_sizes(*plan);
    registry.add(file, *plan);
  }
  Footprint footprint = std::move(registry).measure(program);
  require(footprint.arena_bytes + program.size() <= INT32_MAX,
          "a program of {} and an arena of {} do not fit a 32-bit machine", byte_count(program.size()),
          byte_count(footprint.arena_bytes));
  return footprint;
}

}  // namespace taper::codegen
