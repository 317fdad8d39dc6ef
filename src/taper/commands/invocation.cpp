#include "taper/commands/invocation.h"

#include "taper/commands/distinct_files.h"
#include "taper/support/mapped_file.h"
#include "taper/support/text.h"

namespace taper::commands {
namespace {

Options resolve(const options::CommandLine& line, options::Groups groups, const std::string& work) {
  const options::Resolved resolved = options::resolve(line, groups, work);
  for (const std::string& text : line.notes) note(text);
  if (!resolved.unused_keys.empty()) {
    note(fmt::format("{} does not use these keys of {}: {}", work, line.config_path, join(resolved.unused_keys)));
  }
  if (!resolved.options.debug_buffer.empty() && resolved.options.etdump.empty())
    options::misuse("--debug-buffer needs --etdump");
  std::vector<std::string> inputs = line.operands;
  inputs.push_back(line.config_path);
  require_distinct_files(resolved.options, std::move(inputs));
  return resolved.options;
}

}  // namespace

std::span<const std::string> Invocation::operands(size_t count) const {
  if (line.operands.size() < count) options::misuse("`{}` needs {}", command.name, command.operands);
  if (line.operands.size() > count) {
    options::misuse("`{}` takes {}, so '{}' is one too many{}", command.name, counted(count, "file"),
                    line.operands[count],
                    command.groups.has(Group::calling) ? "; each input needs its own --input" : "");
  }
  return line.operands;
}

SharedBytes Invocation::last_file() const { return program ? *program : MappedFile::open(line.operands.back()); }

Options Invocation::options() const { return resolve(line, command.groups, fmt::format("`{}`", command.name)); }

Options Invocation::options_with(Group group) const {
  return resolve(line, command.groups.with(group), fmt::format("`{}`", command.name));
}

Options Invocation::options_without(Group group, std::string_view file) const {
  return resolve(line, command.groups.without(group), fmt::format("`{}` of {}", command.name, file));
}

}  // namespace taper::commands
