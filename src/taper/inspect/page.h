#pragma once

#include "taper/inspect/comparison.h"
#include "taper/inspect/profile.h"

namespace taper::inspect {

/// One self-contained HTML page about a program. Either finding may be null.
std::string to_html(std::string_view title, const Compiled& compiled, const Comparison* comparison,
                    const Profile* profile);

}  // namespace taper::inspect
