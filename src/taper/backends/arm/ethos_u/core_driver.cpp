#include "taper/backends/arm/ethos_u/driver.h"

// Only a program that uses CoreDriver links this file, and so needs these.
extern "C" {
struct ethosu_driver;  // NOLINT(readability-identifier-naming)
ethosu_driver* ethosu_reserve_driver();
void ethosu_release_driver(ethosu_driver* driver);
int ethosu_invoke_v3(ethosu_driver* driver, const void* commands, int command_bytes, uint64_t* addresses,
                     const size_t* sizes, int count, void* user_argument);
}

namespace taper::backends::ethos_u {

Status CoreDriver::invoke(const Stream& stream, const Memory& memory) {
  const Bytes regions[region_count] = {stream.weights, memory.scratch.first(stream.scratch_size), memory.fast_scratch};
  uint64_t addresses[region_count];
  size_t sizes[region_count];
  for (size_t i = 0; i < region_count; ++i) {
    addresses[i] = reinterpret_cast<uintptr_t>(regions[i].data());
    sizes[i] = regions[i].size();
  }
  ethosu_driver* npu = ethosu_reserve_driver();
  TAPER_CHECK(npu != nullptr, unsupported, "the core driver has no NPU; call ethosu_init first");
  const int result = ethosu_invoke_v3(npu, stream.commands.data(), static_cast<int>(stream.commands.size()), addresses,
                                      sizes, region_count, nullptr);
  ethosu_release_driver(npu);
  TAPER_CHECK(result == 0, unsupported, "the core driver failed with ", result,
              "; was the file compiled for this NPU?");
  return {};
}

}  // namespace taper::backends::ethos_u
