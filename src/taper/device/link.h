#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "taper/options/options.h"
#include "taper/support/process.h"

namespace taper::device {

/// `text` as one word of a POSIX shell's command, whatever it holds.
std::string shell_word(std::string_view text);

/// A way to a device's shell and its files. A failure of the way itself throws an Error.
class Link {
 public:
  virtual ~Link() = default;

  /// Runs a one-line script in the device's `sh`, and gives the script's own status and output.
  ProcessResult shell(const std::string& script, const std::string& input_file = {}) const;
  /// The same, but a status other than 0 is an Error that says it could not do `what`.
  std::string checked_shell(std::string_view what, const std::string& script, const std::string& input_file = {}) const;

  /// Both paths are absolute.
  virtual void push(const std::string& local, const std::string& remote) const = 0;
  virtual void pull(const std::string& remote, const std::string& local) const = 0;

 protected:
  /// The program and arguments that give `command` to the device's login shell.
  virtual std::vector<std::string> carrier(const std::string& command) const = 0;
  /// Why the device never answered, with what to do about it.
  virtual std::string unreachable(const ProcessResult& result) const = 0;

  /// Throws an Error unless `result` is a success.
  static void check_done(std::string_view what, const ProcessResult& result);
};

/// The link that `options.device` names. A UsageError if it names none.
std::unique_ptr<Link> open_link(const Options& options);

/// An empty `serial` means the only device that is attached.
std::unique_ptr<Link> adb_link(const std::string& serial, const Options& options);
/// `destination` is [USER@]HOST[:PORT].
std::unique_ptr<Link> ssh_link(const std::string& destination, const Options& options);

}  // namespace taper::device
