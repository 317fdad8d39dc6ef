#include "taper/support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "taper/support/descriptor.h"
#include "taper/support/environment.h"
#include "taper/support/error.h"

namespace taper {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kept_bytes = size_t{16} << 20;
constexpr size_t described_lines = 12;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    require(::pipe2(ends.data(), O_CLOEXEC) == 0, "cannot make a pipe: {}", std::strerror(errno));
    from = Descriptor(ends[0]);
    to = Descriptor(ends[1]);
  }

  Descriptor from;
  Descriptor to;
};

Descriptor open_file(const std::string& path, int flags) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, 0666));
  require(file, "cannot open {}: {}", path, std::strerror(errno));
  return file;
}

std::vector<std::string> environment_of(const ProcessRequest& request) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const auto& [name, value] : request.environment) {
    const std::string start = name + "=";
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(start); });
    entries.push_back(start + value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1, nullptr);
  std::transform(words.begin(), words.end(), pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

std::string path_of(const std::string& program) {
  if (program.find('/') == std::string::npos) {
    std::string found = find_on_path(program);
    require(!found.empty(), "cannot start {}: it is not on the PATH", program);
    return found;
  }
  // The child changes its folder before it starts the program.
  std::array<char, 4096> here{};
  return program[0] == '/' || ::getcwd(here.data(), here.size()) == nullptr ? program : here.data() + ("/" + program);
}

/// A child's standard input, output and error.
using Streams = std::array<int, 3>;

/// What a new child does first. False if it cannot enter its folder.
bool settle(const ProcessRequest& request, const Streams& streams) {
  // A group of its own can be killed as a whole, but misses the terminal's Ctrl-C, so it dies with its parent.
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGPIPE, SIG_DFL);
  for (int number = 0; number < 3; ++number) ::dup2(streams[number], number);
  return request.folder.empty() || ::chdir(request.folder.c_str()) == 0;
}

pid_t start_copy(const std::function<void()>& work, const ProcessRequest& request, const Streams& streams) {
  std::fflush(nullptr);
  const pid_t child = ::fork();
  require(child >= 0, "cannot start a process: {}", std::strerror(errno));
  if (child > 0) return child;
  try {
    require(settle(request, streams), "cannot enter {}", request.folder);
    work();
    ::_exit(0);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "\n%s\n", error.what());
  } catch (...) {
    std::fputs("\nan unknown exception\n", stderr);
  }
  ::_exit(1);
}

pid_t start_program(const ProcessRequest& request, const Streams& streams) {
  const std::string program = path_of(request.command.at(0));
  std::vector<std::string> words = request.command;
  std::vector<std::string> variables = environment_of(request);
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> environment = pointers_to(variables);
  Pipe failure;
  const pid_t child = ::fork();
  require(child >= 0, "cannot start {}: {}", program, std::strerror(errno));
  if (child == 0) {
    if (settle(request, streams)) ::execve(program.c_str(), arguments.data(), environment.data());
    const int reason = errno;
    [[maybe_unused]] const ssize_t written = ::write(failure.to.get(), &reason, sizeof reason);
    ::_exit(127);
  }
  failure.to = Descriptor();
  if (int reason = 0; ::read(failure.from.get(), &reason, sizeof reason) > 0) {
    ::waitpid(child, nullptr, 0);
    refuse("cannot start {}: {}", program, std::strerror(reason));
  }
  return child;
}

/// Waits a moment for either stream, and appends what came. False if nothing did.
bool collect(std::array<pollfd, 2>& streams, const std::array<std::string*, 2>& texts, int milliseconds) {
  if (::poll(streams.data(), streams.size(), milliseconds) <= 0) return false;
  for (size_t i = 0; i < streams.size(); ++i) {
    if (streams[i].revents == 0) continue;
    std::array<char, 65536> chunk;
    const ssize_t count = ::read(streams[i].fd, chunk.data(), chunk.size());
    if (count > 0) texts[i]->append(chunk.data(), count);
    if (count == 0) streams[i].fd = -1;
    if (texts[i]->size() > 2 * kept_bytes) texts[i]->erase(0, texts[i]->size() - kept_bytes);
  }
  return true;
}

std::string_view last_lines(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
  size_t start = text.size();
  for (size_t count = 0; count < described_lines && start != std::string_view::npos && start > 0; ++count) {
    start = text.rfind('\n', start - 1);
  }
  return text.substr(start == std::string_view::npos || text.empty() ? 0 : start + 1);
}

ProcessResult supervise(const ProcessRequest& request, const std::function<pid_t(const Streams&)>& start) {
  const Descriptor input = open_file(request.input_file.empty() ? "/dev/null" : request.input_file, O_RDONLY);
  Pipe output;
  Pipe errors;
  if (!request.output_file.empty()) output.to = open_file(request.output_file, O_WRONLY | O_CREAT | O_TRUNC);
  const pid_t child = start({input.get(), output.to.get(), errors.to.get()});
  output.to = Descriptor();
  errors.to = Descriptor();

  ProcessResult result;
  std::array<pollfd, 2> streams{{{output.from.get(), POLLIN, 0}, {errors.from.get(), POLLIN, 0}}};
  const std::array texts{&result.output, &result.errors};
  const Clock::time_point deadline = Clock::now() + request.time_limit;
  int status = 0;
  // The streams' ends are no sign of the child's: a server that it started may hold them open.
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (Clock::now() >= deadline) {
      ::kill(-child, SIGKILL);
      ::waitpid(child, nullptr, 0);
      result.ending = ProcessResult::Ending::timed_out;
      result.code = static_cast<int>(request.time_limit.count());
      return result;
    }
    collect(streams, texts, streams[0].fd < 0 && streams[1].fd < 0 ? 1 : 20);
  }
  while (Clock::now() < deadline && collect(streams, texts, 0)) {
  }
  result.ending = WIFSIGNALED(status) ? ProcessResult::Ending::signalled : ProcessResult::Ending::exited;
  result.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  return result;
}

}  // namespace

std::string ProcessResult::describe() const {
  std::string text = ending == Ending::timed_out   ? fmt::format("did not finish in {} s, and was stopped", code)
                     : ending == Ending::signalled ? fmt::format("crashed ({})", ::strsignal(code))
                                                   : fmt::format("exited with status {}", code);
  const std::string_view said = last_lines(last_lines(errors).empty() ? output : errors);
  return said.empty()
             ? text
             : fmt::format("{}; it said:\n{}", text, said.substr(said.size() - std::min<size_t>(said.size(), 2000)));
}

ProcessResult run_process(const ProcessRequest& request) {
  return supervise(request, [&](const Streams& streams) { return start_program(request, streams); });
}

ProcessResult run_forked(const std::function<void()>& work, const ProcessRequest& request) {
  return supervise(request, [&](const Streams& streams) { return start_copy(work, request, streams); });
}

ProcessResult run_process_checked(const std::string& name, const ProcessRequest& request) {
  ProcessResult result = run_process(request);
  if (!result.succeeded()) refuse("{} {}", name, result.describe());
  return result;
}

std::string find_on_path(const std::string& program) {
  const std::string folders = environment_variable("PATH");
  for (std::string_view rest = folders; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
    std::string path = fmt::format("{}/{}", folder, program);
    struct stat about {};
    if (!folder.empty() && ::stat(path.c_str(), &about) == 0 && S_ISREG(about.st_mode) &&
        ::access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return {};
}

}  // namespace taper
