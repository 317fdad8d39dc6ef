#pragma once

#include "taper/kernels/kernel.h"

namespace demo {

/// demo::swiglu.out(gate, up, beta, out) computes `gate * sigmoid(beta * gate) * up`.
extern const taper::kernels::Kernel swiglu_kernel;

}  // namespace demo
