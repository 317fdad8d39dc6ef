#include "taper/backends/cortex_m/run/loader.h"
#include "taper/firmware/backend.h"
#include "taper/runtime/create.h"

namespace taper::firmware {
namespace {

runtime::DelegateLoader* create(const taper_firmware_model& model, Allocator& allocator) {
  return runtime::create<backends::cortex_m::Loader>(allocator, model.cortex_m_kernels);
}

}  // namespace

extern "C" constexpr taper_firmware_backend taper_backend_cortex_m{create};

}  // namespace taper::firmware
