#pragma once

#include <cstddef>
#include <vector>

#include "taper/base/bytes.h"
#include "taper/base/status.h"
#include "taper/cpu/graph.h"
#include "taper/runtime/delegate.h"

namespace taper::cpu {

/// Goes up whenever a reader of the last version could misread a blob.
constexpr uint32_t blob_version = 1;

std::vector<std::byte> write_blob(const Graph& graph);

/// `blob` is untrusted. The graph's weights point into `named_data`.
Result<Graph> read_blob(Bytes blob, const runtime::NamedData& named_data);

}  // namespace taper::cpu
