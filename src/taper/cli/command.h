#pragma once

#include <span>
#include <string_view>

#include "taper/commands/invocation.h"

namespace taper::cli {

using commands::Invocation;

/// A command succeeds by returning. The type of what it throws decides the exit status.
struct Command : commands::Usage {
  std::string_view summary;
  void (*execute)(const Invocation&);
};

std::span<const Command> all_commands();

void compile_command(const Invocation& invocation);
/// What a command that calls a program does in its place under `--compile-only`.
void compile_only_command(const Invocation& invocation);
void run_command(const Invocation& invocation);
void bench_command(const Invocation& invocation);
void show_command(const Invocation& invocation);
void doctor_command(const Invocation& invocation);
void setup_command(const Invocation& invocation);

/// Results go to standard output. `main` reports a failure to write them.
void print(std::string_view text);

}  // namespace taper::cli
