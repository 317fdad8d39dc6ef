// The program that Taper puts on a device. It holds the runtime and the back ends' run halves, and no compiler.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <new>

#include "taper/runner/work/messages.h"
#include "taper/support/error_context.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"

namespace taper::runner {
namespace {

constexpr const char* usage =
    "usage: taper-runner keys FILE...        print each file's hash, or \"missing\"\n"
    "       taper-runner run REQUEST REPLY   do what `taper ... --device` asks\n";

void print_keys(std::span<const std::string> paths) {
  for (const std::string& path : paths)
    std::puts(::access(path.c_str(), F_OK) == 0 ? file_key(MappedFile::open(path)).c_str() : "missing");
}

void answer(const std::string& request_path, const std::string& reply_path) {
  const Request request = within(request_path, [&] { return read_request(MappedFile::open(request_path)); });
  ::alarm(request.time_limit);
  const SharedBytes program = MappedFile::open(request.program);
  require(file_key(program) == request.program_key, "another command has just replaced {}; try again", request.program);
  OutputFile reply(reply_path);
  const Outcome outcome = Worker(program, request.name, request.session).perform(request.job);
  write_reply(request.trip, outcome, reply);
  reply.commit();
}

int execute(const std::vector<std::string>& words) {
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (words.size() > 1 && words[1] == "keys") {
      print_keys(std::span(words).subspan(2));
    } else if (words.size() == 4 && words[1] == "run") {
      answer(words[2], words[3]);
    } else {
      std::fputs(usage, stderr);
      return 2;
    }
    return 0;
  } catch (const std::bad_alloc&) {
    std::fputs("out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return 1;
}

}  // namespace
}  // namespace taper::runner

int main(int count, char** arguments) { return taper::runner::execute({arguments, arguments + count}); }
