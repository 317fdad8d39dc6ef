#include "taper/cpu/machine.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>

namespace taper::cpu {

extern const Kernels scalar_kernels;
#ifdef __x86_64__
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;
#endif

namespace {

struct InstructionSet {
  const Kernels* kernels;
  bool runnable;
};

std::vector<InstructionSet> instruction_sets() {
  return {
      {&scalar_kernels, true},
#ifdef __x86_64__
      {&avx2_kernels, __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")},
      {&avx512_kernels, __builtin_cpu_supports("avx512f") != 0},
#endif
  };
}

}  // namespace

std::vector<const Kernels*> runnable_kernels() {
  std::vector<const Kernels*> tables;
  for (const InstructionSet& set : instruction_sets()) {
    if (set.runnable) tables.push_back(set.kernels);
  }
  return tables;
}

Result<const Kernels*> best_kernels() {
  const char* cap = std::getenv("TAPER_MAX_ISA");
  if (cap == nullptr || *cap == '\0') return runnable_kernels().back();
  const Kernels* best = nullptr;
  std::string names;
  for (const InstructionSet& set : instruction_sets()) {
    if (set.runnable) best = set.kernels;
    if (std::string_view(cap) == set.kernels->name) return best;
    names += (names.empty() ? "" : ", ") + std::string(set.kernels->name);
  }
  return fail(Code::invalid_argument, "TAPER_MAX_ISA must be one of ", names, ", but is '", cap, "'");
}

int64_t cache_floats() {
  static const int64_t floats = [] {
    int64_t bytes = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
    bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    // A larger one is likely to be shared by several cores.
    return (bytes > 0 ? std::clamp<int64_t>(bytes, 256 << 10, 2 << 20) : 512 << 10) / int64_t{sizeof(float)};
  }();
  return floats;
}

}  // namespace taper::cpu
