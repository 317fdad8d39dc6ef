#include "taper/cli/command.h"
#include "taper/compiler/compiler.h"
#include "taper/cpu/machine.h"
#include "taper/support/text.h"

namespace taper::cli {

void doctor_command(const Invocation& invocation) {
  invocation.operands(0);
  const int threads = thread_count(invocation.options());
  print(fmt::format("CPU engine: {} kernels, {} by default\n\nTargets:\n", check(cpu::best_kernels())->name,
                    counted(threads, "thread")));
  for (const std::string& target : compiler::target_names()) {
    print(fmt::format("  {:10}compiles and runs here, with nothing more to install\n", target));
  }
}

}  // namespace taper::cli
