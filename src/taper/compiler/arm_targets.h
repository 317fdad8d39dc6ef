#pragma once

#include "taper/compiler/targets.h"

namespace taper::compiler {

Target tosa_target(const Options& options);
Target ethos_u_target(const Options& options);
Target vgf_target(const Options& options);

}  // namespace taper::compiler
