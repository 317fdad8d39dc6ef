#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "taper/base/shape.h"
#include "taper/cpu/graph.h"

// The engine's operators by their definitions, in double precision. Only the result shapes come from the engine; those
// are checked against PyTorch's by the tests that compile real models.
namespace taper::cpu {

struct Array {
  Shape shape;
  std::vector<double> values;

  /// The index may have more axes than the array, which is broadcast.
  double operator()(const Shape& index) const;
};

Array generate(const Shape& shape, const std::function<double(const Shape& index)>& element);

double evaluate(const Unary& op, double x);
std::vector<Array> evaluate(const Graph& graph, const std::vector<Array>& inputs,
                            const std::map<std::string, Array>& weights);

}  // namespace taper::cpu
