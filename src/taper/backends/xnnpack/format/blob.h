#pragma once

#include <functional>
#include <string>

#include "taper/backends/xnnpack/format/graph.h"
#include "taper/base/status.h"

namespace taper::backends::xnnpack {

/// Stores a constant as named data, and gives its key.
using StoreConstant = std::function<std::string(const SharedBytes& data)>;
using FindConstant = std::function<std::optional<Bytes>(std::string_view key)>;

/// Leaves out the values that nothing refers to.
std::vector<std::byte> write_blob(const Graph& graph, const StoreConstant& store);

/// Reads untrusted bytes. In the graph that it gives, every id is a value, no value has over `max_axes` axes, and every
/// constant has the bytes and the scales that its type and shape need. Whether the nodes make sense is not checked.
Result<Graph> read_blob(Bytes blob, const FindConstant& find);

}  // namespace taper::backends::xnnpack
