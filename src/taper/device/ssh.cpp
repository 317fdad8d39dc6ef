#include <algorithm>
#include <cctype>

#include "taper/device/link.h"
#include "taper/options/settings.h"
#include "taper/sdk/toolset.h"

namespace taper::device {
namespace {

using Words = std::vector<std::string>;

/// ssh may hand a host's name to a shell, in a ProxyCommand.
bool is_destination(std::string_view text) {
  return !text.empty() && !text.starts_with('-') && std::all_of(text.begin(), text.end(), [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("@.-_:[]%").find(static_cast<char>(letter)) != std::string::npos;
  });
}

/// ssh's own words for [USER@]HOST[:PORT], or none if it is not that. Its ssh:// form takes no IPv6 address.
Words destination_words(std::string text) {
  if (text.starts_with("//")) text.erase(0, 2);
  const std::string user = text.substr(0, text.rfind('@') + 1);
  std::string host = text.substr(user.size());
  Words words;
  if (std::ranges::count(host, ':') == 1 || host.find("]:") != std::string::npos) {
    const std::string port = host.substr(host.rfind(':') + 1);
    if (port.empty() || port.find_first_not_of("0123456789") != std::string::npos) return {};
    words = {"-p", port};
    host.resize(host.rfind(':'));
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!is_destination(text) || !is_destination(host)) return {};
  words.insert(words.end(), {"--", user + host});
  return words;
}

class SshLink final : public Link {
 public:
  SshLink(const std::string& destination, const Options& options) : start_{find_on_path("ssh"), "-T"} {
    const Words last = destination_words(destination);
    if (last.empty()) options::misuse("--device: expected ssh:[USER@]HOST[:PORT], found '{}'", options.device);
    require(!start_[0].empty(), "ssh is not on the PATH; install Debian's package openssh-client");
    if (!options.ssh_config.empty()) start_.insert(start_.end(), {"-F", options.ssh_config});
    // A trip connects several times, so it never asks for a password. A silent link is given up after a minute.
    for (const char* setting : {"BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=20"})
      start_.insert(start_.end(), {"-o", setting});
    start_.insert(start_.end(), last.begin(), last.end());
  }

  void push(const std::string& local, const std::string& remote) const override {
    checked_shell("push a file", "umask 077 && cat > " + shell_word(remote), local);
  }
  void pull(const std::string& remote, const std::string& local) const override {
    check_done("pull a file", run_process({.command = carrier("cat " + shell_word(remote)),
                                           .time_limit = sdk::time_limit(),
                                           .output_file = local}));
  }

 private:
  Words carrier(const std::string& command) const override {
    Words words = start_;
    words.push_back(command);
    return words;
  }

  std::string unreachable(const ProcessResult& result) const override {
    const auto says = [&](std::string_view words) { return result.errors.find(words) != std::string::npos; };
    const char* advice = says("Permission denied")
                             ? "the device has not authorised this user's key; `ssh-copy-id` adds it"
                         : says("Host key verification failed")
                             ? "ssh does not know the device's host key; log in once by hand, and check it"
                             : "the device does not answer; check its address, and that its sshd runs";
    return fmt::format("{}. ssh {}", advice, result.describe());
  }

  Words start_;
};

}  // namespace

std::unique_ptr<Link> ssh_link(const std::string& destination, const Options& options) {
  return std::make_unique<SshLink>(destination, options);
}

}  // namespace taper::device
