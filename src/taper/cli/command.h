#pragma once

#include <span>
#include <string>
#include <string_view>

#include "taper/options/settings.h"

namespace taper::cli {

struct Invocation;

/// A command succeeds by returning. The type of what it throws decides the exit status.
struct Command {
  std::string_view name;
  std::string_view operands;
  std::string_view summary;
  options::Groups groups;
  void (*execute)(const Invocation&);
};

/// A command with the words that it was given.
struct Invocation {
  const Command& command;
  options::CommandLine line;

  /// Throws a UsageError unless there are `count` operands.
  std::span<const std::string> operands(size_t count) const;

  /// Whether a flag or the configuration file gives the option of this name.
  bool names(std::string_view option) const { return line.names(option); }

  /// The options, checked against the command's groups. Call it once: it prints a note on unused keys.
  Options options() const;
  /// The same, with one more group.
  Options options_with(options::Group group) const;
  /// The same, for a kind of `file`, such as "a .pte", that the options of one group have no meaning for.
  Options options_without(options::Group group, std::string_view file) const;
};

std::span<const Command> commands();

void compile_command(const Invocation& invocation);
/// What a command that calls a program does in its place under `--compile-only`.
void compile_only_command(const Invocation& invocation);
void run_command(const Invocation& invocation);
void bench_command(const Invocation& invocation);
void compare_command(const Invocation& invocation);
void profile_command(const Invocation& invocation);
void show_command(const Invocation& invocation);
void doctor_command(const Invocation& invocation);
void setup_command(const Invocation& invocation);

/// Results go to standard output. `main` reports a failure to write them.
void print(std::string_view text);
/// Something that the user should know, on standard error.
void note(std::string_view text);
/// Something that may make the result misleading.
void warn(std::string_view text);

}  // namespace taper::cli
