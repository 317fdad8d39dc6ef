#pragma once

// Fills in the debug data, stage by stage, as a method is compiled.

#include "taper/formats/pt2/archive.h"
#include "taper/inspect/debug_data.h"
#include "taper/ir/method.h"

namespace taper::inspect {

/// From a method that no pass has changed yet.
MethodDebug record_source(const ir::Method& method, const pt2::Archive& archive);

/// Notes what compiling has quantized. Call it before a target takes the quantized operators apart.
void record_quantization(const ir::Graph& graph, MethodDebug& debug);

/// Notes the nodes and values that will run.
void record_graph(const ir::Graph& graph, MethodDebug& debug);

/// Refuses an archive with another graph than the one that `debug` was recorded from. Returns the names of the weights
/// that differ.
std::vector<std::string> changed_weights(const MethodDebug& debug, const ir::Method& source,
                                         const pt2::Archive& archive);

}  // namespace taper::inspect
