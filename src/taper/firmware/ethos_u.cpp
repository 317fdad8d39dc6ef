#include "taper/backends/arm/ethos_u/loader.h"
#include "taper/firmware/backend.h"
#include "taper/runtime/create.h"

namespace taper::firmware {
namespace {

namespace ethos_u = backends::ethos_u;

constinit ethos_u::CoreDriver driver;
constinit ethos_u::Memory memory;

runtime::DelegateLoader* create(const taper_firmware_model& /*model*/, Allocator& allocator) {
  return runtime::create<ethos_u::Loader>(allocator, driver, memory);
}

}  // namespace

extern "C" constexpr taper_firmware_backend taper_backend_ethos_u{create};

extern "C" void taper_firmware_set_ethos_u_memory(void* scratch, size_t scratch_bytes, void* fast_scratch,
                                                  size_t fast_scratch_bytes) {
  memory = {{static_cast<std::byte*>(scratch), scratch_bytes},
            {static_cast<std::byte*>(fast_scratch), fast_scratch_bytes}};
}

}  // namespace taper::firmware
