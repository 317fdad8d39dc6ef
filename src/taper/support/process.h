#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace taper {

/// A program to start. No shell is involved, so every argument stays text.
struct ProcessRequest {
  /// The program, by path or by its name on the PATH, and then its arguments.
  std::vector<std::string> command;
  std::chrono::seconds time_limit{600};
  /// Added to this process's own variables.
  std::vector<std::pair<std::string, std::string>> environment;
  /// Where it starts. Empty means here.
  std::string folder;
  /// The file that it reads as its standard input. Empty means nothing.
  std::string input_file;
  /// The file that takes its standard output, in place of `ProcessResult::output`.
  std::string output_file;
};

struct ProcessResult {
  enum class Ending { exited, signalled, timed_out };

  Ending ending = Ending::exited;
  /// The exit status, the signal's number, or the time limit in seconds.
  int code = 0;
  /// The end of each stream: a program that never stops printing cannot fill the memory.
  std::string output;
  std::string errors;

  bool succeeded() const { return ending == Ending::exited && code == 0; }
  /// For a message: "crashed (Segmentation fault)" and the like, then the last lines that it printed.
  std::string describe() const;
};

/// Waits for the program. At its time limit it is killed, with all that it started. An Error if it cannot start.
ProcessResult run_process(const ProcessRequest& request);

/// Does `work` in a copy of this process, for a library that may crash or hang. What it throws is printed, with
/// status 1. The request's command and environment are not used.
ProcessResult run_forked(const std::function<void()>& work, const ProcessRequest& request);

/// The same as `run_process`, but any ending other than status 0 is an Error that calls the program `name`.
ProcessResult run_process_checked(const std::string& name, const ProcessRequest& request);

/// The path of an executable file in one of the PATH's folders, or empty.
std::string find_on_path(const std::string& program);

}  // namespace taper
