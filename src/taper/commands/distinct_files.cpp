#include "taper/commands/distinct_files.h"

#include <filesystem>

#include "taper/options/settings.h"

namespace taper::commands {
namespace {

namespace fs = std::filesystem;

/// Some commands only read the last three. Even so, none of them can be another option's file.
constexpr std::string_view written[] = {"output",     "report",     "html",   "json_file",   "trace",
                                        "reproducer", "debug_file", "etdump", "debug_buffer"};

fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : real;
}

}  // namespace

void require_distinct_files(const Options& options, std::vector<std::string> inputs) {
  inputs.insert(inputs.end(), {options.qnn_config, options.vela_config, options.ssh_config, options.runner});
  for (const auto* more : {&options.inputs, &options.data, &options.expected})
    inputs.insert(inputs.end(), more->begin(), more->end());

  std::map<fs::path, std::string> flags;
  for (const std::string_view name : written) {
    const options::Option& option = *options::find_option(name);
    const auto path = std::get<std::string>(option.value_in(options));
    if (path.empty()) continue;
    const auto [earlier, is_new] = flags.try_emplace(resolved(path), option.flag());
    if (!is_new) options::misuse("{} and {} both name {}", earlier->second, option.flag(), path);
  }
  for (const std::string& input : inputs) {
    const auto found = input.empty() || flags.empty() ? flags.end() : flags.find(resolved(input));
    if (found != flags.end()) options::misuse("{} would overwrite {}, which the command reads", found->second, input);
  }
}

}  // namespace taper::commands
