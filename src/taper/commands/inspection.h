#pragma once

#include <string>
#include <vector>

#include "taper/commands/invocation.h"

namespace taper::commands {

constexpr Usage compare_usage = {"compare", "MODEL.pt2 [MODEL.pte]",
                                 calling_with({Group::showing, Group::debugging, Group::dumping, Group::comparing,
                                               Group::viewing, Group::sampling, Group::probing})};
constexpr Usage profile_usage = {"profile", "FILE",
                                 calling_with({Group::json, Group::showing, Group::debugging, Group::dumping,
                                               Group::profiling, Group::viewing, Group::tracing})};

/// What `compare` or `profile` found, in each of its forms.
struct Inspection {
  std::string text;
  std::string json;
  /// Empty unless it was asked for.
  std::string page;
  /// To be shown after the text.
  std::vector<std::string> warnings;
  /// How the numbers differ, or empty.
  std::string mismatch;
};

/// Both write the files that the options name.
Inspection compare(const Invocation& invocation, bool wants_page = false);
Inspection profile(const Invocation& invocation, bool wants_page = false);

}  // namespace taper::commands
