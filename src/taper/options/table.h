#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "taper/options/options.h"

namespace taper::options {

/// What an option concerns. A command takes whole groups, so a new option reaches every command that it concerns.
enum class Group : uint8_t {
  writing,
  compiling,
  computing,
  calling,
  loading,
  saving,
  json,
  showing,
  debugging,
  dumping,
  comparing,
  profiling,
  viewing,
  sampling,
  placing,
  device,
  accelerating,
  tracing,
  probing
};

/// A set of groups.
class Groups {
 public:
  constexpr Groups(std::initializer_list<Group> groups = {}) {
    for (Group group : groups) bits_ |= bit(group);
  }

  constexpr bool has(Group group) const { return (bits_ & bit(group)) != 0; }
  constexpr Groups with(Group group) const {
    Groups more = *this;
    more.bits_ |= bit(group);
    return more;
  }
  constexpr Groups without(Group group) const {
    Groups rest = *this;
    rest.bits_ &= ~bit(group);
    return rest;
  }

 private:
  static constexpr uint32_t bit(Group group) { return 1U << static_cast<unsigned>(group); }
  uint32_t bits_ = 0;
};

using List = std::vector<std::string>;
/// The alternatives of Value and Field are in the same order.
using Value = std::variant<bool, int64_t, double, std::string, List>;
using Field =
    std::variant<bool Options::*, int64_t Options::*, double Options::*, std::string Options::*, List Options::*>;

/// The one declaration of an option. The flags, the help, the JSON file, its schema and the reference come from it.
struct Option {
  /// The key in a file. The flag is the same, with dashes or underscores.
  std::string_view name;
  Field field;
  Group group;
  /// Stands for the value in the help. A list whose placeholder has a comma is split at commas.
  std::string_view placeholder;
  std::string_view help;
  /// Another name: one letter for a short flag, or else the flag's usual spelling.
  std::string_view alias = {};
  /// The range of a number.
  int64_t minimum = 1;
  int64_t maximum = INT32_MAX;
  /// If there are any, the only texts that it takes. A number stands for the one at that place.
  std::span<const std::string_view> choices = {};

  template <class T>
  bool holds() const {
    return std::holds_alternative<T Options::*>(field);
  }
  bool is_comma_list() const { return placeholder.find(',') != std::string_view::npos; }
  /// "--output-dir"
  std::string flag() const;
  Value value_in(const Options& options) const;
};

std::span<const Option> table();

/// The option with this name or alias, spelled with dashes or underscores; null if there is none.
/// Where two have that spelling, it is the one in `groups`, or else the first.
const Option* find_option(std::string_view spelling, Groups groups = {});

}  // namespace taper::options
