#pragma once

#include "taper/support/error.h"

namespace taper::c {

/// Throws a UsageError, which the caller sees as TAPER_WRONG_USAGE, unless `condition` holds.
template <class Condition, class... Args>
void expect(const Condition& condition, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!static_cast<bool>(condition)) throw UsageError(fmt::format(format, args...));
}

}  // namespace taper::c
