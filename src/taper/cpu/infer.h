#pragma once

#include <span>
#include <vector>

#include "taper/base/shape.h"
#include "taper/base/status.h"
#include "taper/cpu/graph.h"

namespace taper::cpu {

struct Type {
  DType dtype = DType::f32;
  Shape shape;
};

/// What a plan depends on besides the graph.
struct Signature {
  std::vector<Shape> inputs;
  std::vector<int64_t> sizes;

  int64_t operator()(const Size& size) const { return size.is_argument ? sizes[size.value] : size.value; }
};

/// The signature that the graph gives as its example.
Result<Signature> example_signature(const Graph& graph);

/// The type of every value. This is the engine's only check of a graph: whatever passes is safe to plan and run.
Result<std::vector<Type>> infer_types(const Graph& graph, const Signature& signature);

/// The pixels that a window of `taps` spans.
constexpr int64_t span_of(int64_t taps, int64_t dilation) { return (taps - 1) * dilation + 1; }

}  // namespace taper::cpu
