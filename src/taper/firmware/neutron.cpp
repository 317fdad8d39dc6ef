#include "taper/backends/neutron/board/loader.h"
#include "taper/firmware/backend.h"
#include "taper/runtime/create.h"

namespace taper::firmware {
namespace {

runtime::DelegateLoader* create(const taper_firmware_model& /*model*/, Allocator& allocator) {
  return runtime::create<backends::NeutronBoardLoader>(allocator);
}

}  // namespace

extern "C" constexpr taper_firmware_backend taper_backend_neutron{create};

}  // namespace taper::firmware
