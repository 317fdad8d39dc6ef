#pragma once

#include <string_view>

#include "taper/ir/method.h"

namespace taper::ir {

/// Returns null for an unknown name. `ops::find_core_operator` is one.
using OperatorLookup = const Operator* (*)(std::string_view name);

/// Reads what `print` writes. Result types and argument names may be left out, and one element fills a constant.
/// Each node becomes a source node that is named after its first result.
Method parse(std::string_view text, OperatorLookup find_operator);

}  // namespace taper::ir
