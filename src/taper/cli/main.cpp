#include <malloc.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <new>
#include <vector>

#include "taper/cli/command.h"
#include "taper/options/reference.h"
#include "taper/support/text.h"

namespace taper::cli {
namespace {

enum ExitStatus { done = 0, failed = 1, wrong_usage = 2, numbers_differ = 3 };

std::string overview() {
  std::string text = "Taper compiles a torch.export archive into an ExecuTorch-format program, and runs it.\n\n";
  text += "usage: taper COMMAND [OPTIONS]\n\n";
  for (const Command& command : all_commands()) text += fmt::format("  {:11}{}\n", command.name, command.summary);
  return text + "\n`taper COMMAND --help` lists a command's options. `taper --version` prints the version.\n";
}

std::string help_for(const Command& command) {
  return fmt::format("usage: taper {} [OPTIONS] {}\n\n{}\n\n{}", command.name, command.operands, command.summary,
                     options::help_text(command.groups));
}

const Command& command_named(const std::string& name) {
  std::vector<std::string> names;
  for (const Command& command : all_commands()) {
    if (command.name == name) return command;
    names.emplace_back(command.name);
  }
  if (name.find_first_of("-./") != std::string::npos) {
    options::misuse("expected a command first ({}), found '{}'", join(names), name);
  }
  options::misuse("unknown command '{}'{}", name, did_you_mean(name, names));
}

void dispatch(std::span<const std::string> words) {
  if (words.empty()) options::misuse("expected a command\n\n{}", overview());
  if (words[0] == "--version") return print("taper " TAPER_VERSION "\n");
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    return print(words.size() > 1 ? help_for(command_named(words[1])) : overview());
  }
  const Command& command = command_named(words[0]);
  const Invocation invocation{command, options::parse_command_line(words.subspan(1), command.groups)};
  if (invocation.line.help) return print(help_for(command));
  if (command.groups.has(options::Group::calling) && invocation.names("compile_only"))
    return compile_only_command(invocation);
  command.execute(invocation);
}

/// A reader that has seen enough, as `head` does, is no failure.
void finish_printing() {
  if ((std::fflush(stdout) != 0 || std::ferror(stdout) != 0) && errno != EPIPE) {
    refuse("cannot write to standard output: {}", std::strerror(errno));
  }
}

/// Turns the signals that files and pipes can raise into ordinary failures.
void handle_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGBUS, [](int) {
    constexpr std::string_view message = "taper: error: a file shrank or became unreadable while it was in use\n";
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, message.data(), message.size());
    ::_exit(failed);
  });
}

int report(ExitStatus status, const char* message, const char* prefix = "") {
  std::fflush(stdout);
  std::fprintf(stderr, "taper: error: %s%s\n", prefix, message);
  return status;
}

int execute(std::span<char*> arguments) {
  handle_signals();
#ifdef M_MXFAST
  mallopt(M_MXFAST, 0);  // glibc's fast bins scatter a large graph over the heap, which makes each walk of it slower.
#endif
  try {
    dispatch(std::vector<std::string>(arguments.begin(), arguments.end()));
    finish_printing();
    return done;
  } catch (const UsageError& error) {
    return report(wrong_usage, error.what());
  } catch (const MismatchError& error) {
    return report(numbers_differ, error.what());
  } catch (const Error& error) {
    return report(failed, error.what());
  } catch (const std::bad_alloc&) {
    return report(failed, "out of memory");
  } catch (const std::exception& error) {
    return report(failed, error.what(), "unexpected failure: ");
  }
}

}  // namespace
}  // namespace taper::cli

int main(int count, char** arguments) {
  return taper::cli::execute(std::span(arguments, count).subspan(count > 0 ? 1 : 0));
}
