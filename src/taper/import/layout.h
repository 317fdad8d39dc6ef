#pragma once

// What the strides in an archive say about which tensors share memory. They are judged at the sample's sizes.

#include "taper/import/exported.h"

namespace taper::import {

/// Whether the two walk memory alike, so that `reshape` or `contiguous` gave one as a view of the other.
bool walk_alike(const ExportedTensor& a, const ExportedTensor& b);

/// Whether it is row-major, from the start of its storage.
bool is_row_major(const ExportedTensor& tensor);

/// False only if no two of its elements have one address, as they do after `expand`.
bool may_overlap_itself(const ExportedTensor& tensor);

}  // namespace taper::import
