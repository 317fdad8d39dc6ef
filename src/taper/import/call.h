#pragma once

#include "taper/import/nodes.h"

namespace taper::import {

/// Expands one call of an ATen operator, and follows what it writes and what its results alias.
/// A result that the definition leaves out is null.
Variables import_call(Scope& scope, const ExportedNode& node);

}  // namespace taper::import
