#pragma once

// What the compiler's tests share. Their graphs are written in the text form.

#include <string>
#include <vector>

#include "taper/ir/method.h"
#include "taper/passes/pass.h"

namespace taper::testing {

ir::Method parse(std::string_view text);

/// The operators in order, without "aten.": "convolution relu". A partition's are in braces.
std::string operators_of(const ir::Graph& graph);
/// With Q and DQ for the conversions of a tensor, and W for a weight's with a scale for each channel.
std::string abbreviated(std::string text);

/// Fails the test unless both graphs give the same results on seeded inputs.
void expect_same_results(const ir::Graph& before, const ir::Graph& after);

/// Runs the passes, checks that the results stay the same, and gives `operators_of` the result.
std::string after_passes(std::string_view text, const std::vector<passes::Pass>& passes);
std::string after_general_passes(std::string_view text);

}  // namespace taper::testing
