#pragma once

// Small programs for the tests of sessions.

#include <string>
#include <string_view>

#include "taper/support/shared_bytes.h"

namespace taper::testing {

/// What a graph's last input is, if its last output is that input's new value. A buffer starts as zeros.
enum class Written { nothing, input, buffer };

/// Compiles a graph's text, with random numbers in its float constants.
SharedBytes compile_text(std::string_view text, const std::string& target = "cpu", Written written = Written::nothing);

/// float32[rows, width] to the same, for 1 to 64 rows: two linear layers, and a running sum that needs a plain kernel.
SharedBytes layers(int width, const std::string& target = "cpu");
/// Returns the sum of all the float32[2] that it has been given.
SharedBytes accumulator();
/// An archive of the inspector's tests, compiled.
SharedBytes network(const std::string& name, const std::string& quantize = "");

/// Seeded. Integers lie in [0, 8), and floats in [-1, 1).
HostTensor random_tensor(DType dtype, const Shape& shape, unsigned seed);

}  // namespace taper::testing
