#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "taper/commands/messages.h"
#include "taper/options/settings.h"
#include "taper/session/session.h"

/// What the commands do, for any front: the command line, or Python. Each returns its results, and prints none.
namespace taper::commands {

using options::Group;

/// What a command takes.
struct Usage {
  std::string_view name;
  std::string_view operands;
  options::Groups groups;
};

/// The groups of a command that calls a program, with its own.
constexpr options::Groups calling_with(std::initializer_list<Group> own) {
  options::Groups groups = {Group::compiling, Group::computing, Group::calling,     Group::loading,
                            Group::placing,   Group::device,    Group::accelerating};
  for (const Group group : own) groups = groups.with(group);
  return groups;
}

/// A command with what it was given.
struct Invocation {
  Usage command;
  options::CommandLine line;
  /// A program in memory. The last operand is then only its name.
  std::optional<SharedBytes> program;
  /// Makes the inputs of consecutive calls, in place of the files that options name.
  std::function<std::vector<std::vector<HostTensor>>(const SharedBytes& program, const session::MethodInfo& method)>
      make_inputs;

  /// Throws a UsageError unless there are `count` operands.
  std::span<const std::string> operands(size_t count) const;
  /// The contents of the last operand, of which there must be one.
  SharedBytes last_file() const;

  /// Whether a flag or the configuration file gives the option of this name.
  bool names(std::string_view option) const { return line.names(option); }

  /// The options, checked against the command's groups. Call it once: it makes a note of unused keys.
  Options options() const;
  /// The same, with one more group.
  Options options_with(Group group) const;
  /// The same, for a kind of `file`, such as "a .pte", that the options of one group have no meaning for.
  Options options_without(Group group, std::string_view file) const;
};

}  // namespace taper::commands
