#include "taper/cpu/machine.h"

#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <string>

#include "taper/support/environment.h"

namespace taper::cpu {

#ifdef __x86_64__
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;
extern const DotKernels avx_vnni_dot;
extern const DotKernels avx512_vnni_dot;
#elif defined(__aarch64__)
extern const Kernels neon_kernels;
extern const DotKernels neon_dot_dot;
extern const DotKernels neon_i8mm_dot;
#endif

namespace {

struct InstructionSet {
  Kernels kernels;
  bool runnable;
};

std::vector<InstructionSet> detect() {
  std::vector<InstructionSet> sets{{scalar_kernels, true}};
#ifdef __x86_64__
  unsigned int features[4] = {};
  __get_cpuid_count(7, 1, &features[0], &features[1], &features[2], &features[3]);
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  sets.push_back({avx2_kernels, avx2});
  sets.push_back({with_dot(avx2_kernels, avx_vnni_dot, "avx_vnni"), avx2 && (features[0] & bit_AVXVNNI) != 0});
  sets.push_back({avx512_kernels, avx512});
  sets.push_back(
      {with_dot(avx512_kernels, avx512_vnni_dot, "avx512_vnni"), avx512 && __builtin_cpu_supports("avx512vnni")});
#elif defined(__aarch64__)
  const bool dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  sets.push_back({neon_kernels, true});
  sets.push_back({with_dot(neon_kernels, neon_dot_dot, "neon_dot"), dot});
  sets.push_back(
      {with_dot(neon_kernels, neon_i8mm_dot, "neon_i8mm"), dot && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0});
#endif
  return sets;
}

const std::vector<InstructionSet>& instruction_sets() {
  static const std::vector<InstructionSet> sets = detect();
  return sets;
}

}  // namespace

std::vector<const Kernels*> runnable_kernels() {
  std::vector<const Kernels*> tables;
  for (const InstructionSet& set : instruction_sets()) {
    if (set.runnable) tables.push_back(&set.kernels);
  }
  return tables;
}

Result<const Kernels*> best_kernels() {
  const std::string cap = environment_variable("TAPER_MAX_ISA");
  if (cap.empty()) return runnable_kernels().back();
  const Kernels* best = nullptr;
  std::string names;
  for (const InstructionSet& set : instruction_sets()) {
    if (set.runnable) best = &set.kernels;
    if (cap == set.kernels.name) return best;
    names += (names.empty() ? "" : ", ") + std::string(set.kernels.name);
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
