#pragma once

#include "taper/commands/program.h"

namespace taper::cli {

/// Runs the test cases of a .bpte, and prints a line for each. Throws a MismatchError if any fails.
void run_test_cases(commands::Program& program);

}  // namespace taper::cli
