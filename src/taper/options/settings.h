#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "taper/options/table.h"
#include "taper/support/error.h"

namespace taper::options {

/// Throws a UsageError.
template <class... Args>
[[noreturn]] void misuse(fmt::format_string<const Args&...> format, const Args&... args) {
  throw UsageError(fmt::format(format, args...));
}

/// The options that one source gave: the flags, a file, or a caller's keywords.
class Settings {
 public:
  /// Checks the value's type and range. Text stands for a list of one, or for a comma list. A list that is set again
  /// grows, and any other value must stay the same. Errors call the option `spelling`.
  void set(const Option& option, Value value, std::string_view spelling);

  /// In the order of the table.
  const std::map<const Option*, Value>& values() const { return values_; }

 private:
  std::map<const Option*, Value> values_;
};

/// "an integer from 1 to 1024"
std::string expected_value(const Option& option);

struct CommandLine {
  std::vector<std::string> operands;
  Settings flags;
  std::string config_path;
  Settings config;
  bool help = false;
  /// What the user should be told about the file that `--qnn-config` names.
  std::vector<std::string> notes;

  /// Whether a flag or a file gives the option of this name, other than as false.
  bool names(std::string_view option) const;
};

/// Parses the words after the command's name, and reads the files that `--config` and `--qnn-config` name.
/// `groups` are the command's, and decide between two options with one flag.
CommandLine parse_command_line(std::span<const std::string> words, Groups groups = {});

/// The same for a caller's keywords, which have an option's name, or `config`. One with no value is not given.
using Keywords = std::map<std::string, std::optional<Value>>;
CommandLine parse_keywords(const Keywords& keywords, Groups groups);

/// Parses a configuration file: a JSON object, in UTF-8 or UTF-16, which may have comments and trailing commas.
/// Errors give `path` and the line.
Settings parse_config(std::string_view contents, const std::string& path);

/// One member of such a file. It has no value if that is of a type that no option has; `found` then describes it.
struct Member {
  std::string_view key;
  std::optional<Value> value;
  std::string_view found;
};
/// Gives each member to `take`, whose UsageErrors get the path and the line.
void read_members(std::string_view contents, const std::string& path, const std::function<void(const Member&)>& take);

/// Throws a UsageError for two options that contradict each other.
void check_consistent(const Options& options);

/// The place of an option's value among its choices; 0 if it is not given. A UsageError if it is none of them.
size_t choice_of(std::string_view name, const Options& options);

struct Resolved {
  Options options;
  /// Keys that the file holds for other commands. They have no effect, and the user should be told.
  std::vector<std::string> unused_keys;
};

/// The options for `work`, such as "`run` of a .pte", which takes `groups`. A flag beats the file.
/// A flag of another group, or a contradiction, throws a UsageError that names it.
Resolved resolve(const CommandLine& line, Groups groups, std::string_view work);

}  // namespace taper::options
