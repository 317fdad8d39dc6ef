#pragma once

#include <vector>

#include "taper/session/session.h"

namespace taper::session {

/// The contents of a .bpte file.
struct Bundle {
  /// A whole .pte file.
  Bytes program;
  /// Their inputs include the fixed ones.
  std::vector<TestCase> test_cases;
};

/// Throws Error if the file is damaged.
Bundle read_bundle(Bytes file);

}  // namespace taper::session
