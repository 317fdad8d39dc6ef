#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "taper/support/error.h"

namespace taper {

/// Whether `work` throws a `Thrown` whose message contains `part`.
template <class Thrown = Error, class Work>
::testing::AssertionResult fails_with(std::string_view part, const Work& work) {
  try {
    work();
  } catch (const Thrown& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "the message is: " << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace taper
