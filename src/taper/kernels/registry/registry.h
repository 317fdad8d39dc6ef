#pragma once

// The kernels of a process on a host: Taper's own, and those of its user's custom operators.

#include <memory>
#include <vector>

#include "taper/kernels/kernel.h"

namespace taper::kernels {

/// Gives `kernel` to every later compile and load in this process. Its name, like "mylib::swiglu.out", is copied.
/// Several threads may run it at once. Throws Error if the name is taken.
void register_kernel(const Kernel& kernel);

/// The built-in kernels, and those registered so far. The list never changes.
std::shared_ptr<const std::vector<Kernel>> registered_kernels();

}  // namespace taper::kernels
