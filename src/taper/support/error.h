#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "taper/base/status.h"

namespace taper {

/// A refused input or failed work, with a message for the user. The host's parts throw it; the runtime's return Status.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong flag, option or configuration.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The compiled program's numbers differ from the source's.
class MismatchError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void throw_error(fmt::string_view format, fmt::format_args args);

/// Throws an Error.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<const Args&...> format, const Args&... args) {
  throw_error(format, fmt::make_format_args(args...));
}

/// Throws an Error unless `condition` holds.
template <class Condition, class... Args>
void require(const Condition& condition, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!static_cast<bool>(condition)) throw_error(format, fmt::make_format_args(args...));
}

/// Turns a failure of the runtime's parts into an Error.
inline void check(const Status& status) { require(status.ok(), "{}", status.message()); }

template <class T>
T check(Result<T> result) {
  check(result.status());
  return std::move(*result);
}

}  // namespace taper
