#include "taper/device/link.h"

#include <cstdlib>

#include "taper/options/settings.h"
#include "taper/sdk/toolset.h"

namespace taper::device {
namespace {

// adb and ssh mix their own failures with the command's status, and a login shell may print a greeting. So a script's
// output stands between these two lines, and a missing one tells where the link failed.
constexpr std::string_view first_line = "taper-begin\n";
constexpr std::string_view last_line = "taper-status ";

}  // namespace

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

ProcessResult Link::shell(const std::string& script, const std::string& input_file) const {
  const std::string framed = fmt::format("echo taper-begin; ( {} ); echo {}$?", script, last_line);
  ProcessResult result = run_process(
      {.command = carrier("sh -c " + shell_word(framed)), .time_limit = sdk::time_limit(), .input_file = input_file});
  require(result.ending != ProcessResult::Ending::timed_out,
          "no answer came in {} s; TAPER_TOOL_TIMEOUT sets that limit", result.code);
  const size_t begin = result.output.find(first_line), end = result.output.rfind(last_line);
  if (begin == std::string::npos) refuse("{}", unreachable(result));
  const bool is_whole = end != std::string::npos && end > begin && result.output.ends_with('\n');
  if (!is_whole) {
    result.output.clear();
    refuse("the link dropped in the middle of a command; check the cable or the network, and try again. Its program {}",
           result.describe());
  }
  result.ending = ProcessResult::Ending::exited;
  result.code = static_cast<int>(std::strtol(&result.output[end + last_line.size()], nullptr, 10));
  result.output = result.output.substr(begin + first_line.size(), end - begin - first_line.size());
  return result;
}

std::string Link::checked_shell(std::string_view what, const std::string& script, const std::string& input_file) const {
  ProcessResult result = shell(script, input_file);
  check_done(what, result);
  return std::move(result.output);
}

void Link::check_done(std::string_view what, const ProcessResult& result) {
  require(result.succeeded(), "cannot {}: the command {}", what, result.describe());
}

std::unique_ptr<Link> open_link(const Options& options) {
  const std::string& device = options.device;
  const std::string kind = device.substr(0, device.find(':'));
  const std::string rest = device.substr(std::min(device.size(), kind.size() + 1));
  if (kind != "adb" && (kind != "ssh" || rest.empty()))
    options::misuse("--device: expected adb, adb:SERIAL or ssh:[USER@]HOST[:PORT], found '{}'", device);
  if (kind == "ssh" && !options.adb_host.empty()) options::misuse("--adb-host does not apply to an ssh device");
  if (kind == "adb" && !options.ssh_config.empty()) options::misuse("--ssh-config does not apply to an adb device");
  return kind == "adb" ? adb_link(rest, options) : ssh_link(rest, options);
}

}  // namespace taper::device
