// taper-fuzz --reader=NAME [libFuzzer's arguments]

#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "fuzz/mutate.h"
#include "fuzz/readers.h"
#include "taper/support/error.h"

namespace taper::fuzz {
namespace {

struct Reader {
  std::string_view name;
  void (*read)(const SharedBytes& input);
};

constexpr Reader readers[] = {
    {"zip", read_zip},           {"pickle", read_pickle},
    {"pt2", compile_archive},    {"size", read_size},
    {"npy", read_arrays},        {"pte", inspect_and_run},
    {"ptd", run_with_data_file}, {"cpu", run_program},
    {"xnnpack", run_program},    {"cortex-m", run_program},
    {"arm", read_arm_blob},      {"neutron", read_neutron_blob},
    {"qnn", read_qnn_blob},      {"tensorrt", read_tensorrt_blob},
    {"etdump", read_etdump},     {"trip", read_trip},
    {"graph", read_graph},       {"config", read_configuration},
};

const Reader* chosen = nullptr;

/// libFuzzer's own limit counts wall time, which on a busy machine finds hangs that are none.
void limit_cpu_time(time_t seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void report_hang(int /*signal*/) {
  std::fputs("ERROR: taper-fuzz: this input ran out of CPU time\n", stderr);  // NOLINT(bugprone-signal-handler)
  std::abort();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)

/// A tensor that is too large is then refused, as on a small machine. Any other allocation of that size is a finding.
extern "C" const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=32:quarantine_size_mb=32:malloc_context_size=8";
}
extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1"; }

extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  for (const std::string_view word : std::span(*words, *count)) {
    for (const Reader& reader : readers) {
      if (word == fmt::format("--reader={}", reader.name)) chosen = &reader;
    }
  }
  if (chosen == nullptr) {
    std::fputs("usage: taper-fuzz --reader=NAME [libFuzzer's arguments], where NAME is one of these:\n", stderr);
    for (const Reader& reader : readers) fmt::print("{}\n", reader.name);
    std::exit(2);
  }
  std::signal(SIGPROF, report_hang);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, size_t size) {
  limit_cpu_time(10);
  try {
    chosen->read(SharedBytes::copy_of({data, size}));
  } catch (const Error&) {
    // A refusal is a right answer.
  }
  limit_cpu_time(0);
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  Random random(seed);
  const std::string mutant = mutate({data, size}, random);
  return mutant.copy(data, most);
}

// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

}  // namespace taper::fuzz
