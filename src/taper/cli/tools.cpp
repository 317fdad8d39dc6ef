#include <algorithm>

#include "taper/backends/tensorrt/run/driver.h"
#include "taper/cli/command.h"
#include "taper/compiler/compiler.h"
#include "taper/cpu/machine.h"
#include "taper/sdk/toolset.h"
#include "taper/support/text.h"

namespace taper::cli {
namespace {

using sdk::Toolset;

/// "ethos-u55-128" is "ethos-u" to the tools.
std::string family_of(const std::string& target) { return target.starts_with("ethos-u") ? "ethos-u" : target; }

std::vector<std::string> families() {
  std::vector<std::string> names;
  for (const std::string& target : compiler::target_names()) {
    if (std::count(names.begin(), names.end(), family_of(target)) == 0) names.push_back(family_of(target));
  }
  return names;
}

std::vector<const Toolset*> toolsets_of(const std::string& family) {
  std::vector<const Toolset*> found;
  for (const Toolset& toolset : sdk::toolsets()) {
    if (std::count(toolset.targets.begin(), toolset.targets.end(), family) > 0) found.push_back(&toolset);
  }
  return found;
}

std::string state_of(const Toolset& toolset) {
  if (!sdk::is_available(toolset))
    return toolset.by_hand.empty() ? "missing" : fmt::format("missing; {}", toolset.by_hand);
  return toolset.programs.empty() ? sdk::folder_of(toolset) : sdk::find_program(toolset, toolset.programs[0]);
}

}  // namespace

void doctor_command(const Invocation& invocation) {
  invocation.operands(0);
  const int threads = thread_count(invocation.options());
  print(fmt::format("CPU engine: {} kernels, {} by default\n\nTargets:\n", check(cpu::best_kernels())->name,
                    counted(threads, "thread")));
  for (const std::string& family : families()) {
    const std::vector<const Toolset*> toolsets = toolsets_of(family);
    const bool ready = std::all_of(toolsets.begin(), toolsets.end(), [](auto* one) { return sdk::is_available(*one); });
    const bool by_hand = std::any_of(toolsets.begin(), toolsets.end(), [](auto* one) { return !one->by_hand.empty(); });
    const std::string remedy = by_hand ? "needs its maker's SDK" : fmt::format("run `taper setup {}`", family);
    const bool lacks_gpu = family == "tensorrt" && !backends::tensorrt::has_driver();
    print(fmt::format("  {:10}{}{}\n", family, ready ? "ready" : remedy,
                      lacks_gpu ? "; there is no NVIDIA driver, so programs run only with --tensorrt-on-cpu" : ""));
    for (const Toolset* toolset : toolsets) print(fmt::format("{:14}{}: {}\n", "", toolset->title, state_of(*toolset)));
  }
}

void setup_command(const Invocation& invocation) {
  std::vector<std::string> wanted;
  for (const std::string& target : invocation.operands(std::max<size_t>(1, invocation.line.operands.size()))) {
    const std::vector<std::string> known = families();
    if (target == "all") {
      wanted = known;
    } else if (std::count(known.begin(), known.end(), family_of(target)) > 0) {
      wanted.push_back(family_of(target));
    } else {
      options::misuse("there is no target '{}' (there are {}){}", target, join(known), did_you_mean(target, known));
    }
  }
  for (const std::string& family : wanted) {
    if (toolsets_of(family).empty()) print(fmt::format("{}: nothing to install\n", family));
    for (const Toolset* toolset : toolsets_of(family)) {
      if (!toolset->by_hand.empty()) {
        print(fmt::format("{}: {}, which Taper cannot install, is {}\n", family, toolset->title, state_of(*toolset)));
        continue;
      }
      if (!sdk::is_installed(*toolset)) commands::note(fmt::format("installing {}", join(toolset->packages)));
      sdk::install(*toolset);
      print(fmt::format("{}: {} is in {} (licence: {})\n", family, toolset->title, sdk::folder_of(*toolset),
                        toolset->licence));
    }
  }
}

}  // namespace taper::cli
