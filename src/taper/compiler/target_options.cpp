#include "taper/compiler/target_options.h"

#include <algorithm>

#include "taper/options/settings.h"
#include "taper/support/text.h"

namespace taper::compiler {
namespace {

struct OwnOptions {
  /// A target's name, or the start of a family's.
  std::vector<std::string_view> targets;
  std::vector<std::string_view> options;
};

std::vector<OwnOptions> own_options() {
  return {
      {{"tosa"}, {"tosa_version"}},
      {{"ethos-u"}, {"system_config", "memory_mode", "vela_config", "vela_flags", "max_sram", "max_flash"}},
      {{"qnn"}, {"soc_model", "online_prepare", "htp_performance_mode"}},
      {{"neutron"}, {"neutron_compiler"}},
      {{"cortex-m", "portable", "ethos-u", "neutron"}, {"emit_c"}},
      {{"tensorrt"}, {"fp16", "optimal_sizes", "build_engines"}},
  };
}

}  // namespace

void require_options_of_target(const Options& options) {
  for (const auto& [targets, names] : own_options()) {
    if (std::ranges::any_of(targets, [&](std::string_view target) { return options.target.starts_with(target); }))
      continue;
    for (const std::string_view name : names) {
      const options::Option& option = *options::find_option(name);
      if (option.value_in(options) != option.value_in({}))
        options::misuse("{} is for {}, and not for --target {}", option.flag(), join(targets, " and "), options.target);
    }
  }
}

}  // namespace taper::compiler
