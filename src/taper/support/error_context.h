#pragma once

#include <string_view>

#include "taper/support/error.h"

namespace taper {

/// Returns `work()`. An Error from it gets `context` and a colon in front of its message, and keeps its type.
template <class Work>
decltype(auto) within(std::string_view context, Work&& work) {
  const auto extended = [&](const Error& error) { return fmt::format("{}: {}", context, error.what()); };
  try {
    return work();
  } catch (const UsageError& error) {
    throw UsageError(extended(error));
  } catch (const MismatchError& error) {
    throw MismatchError(extended(error));
  } catch (const Error& error) {
    throw Error(extended(error));
  }
}

}  // namespace taper
