#include "compiler/graphs.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "taper/ir/sizes/bindings.h"
#include "taper/ir/text/parse.h"
#include "taper/ops/core/control.h"
#include "taper/ops/library.h"
#include "taper/passes/general.h"
#include "taper/passes/manager.h"
#include "taper/reference/interpreter.h"

namespace taper::testing {
namespace {

reference::Tensors seeded_inputs(const ir::Graph& graph) {
  std::mt19937 random(1);
  reference::Tensors inputs;
  for (const ir::Value input : graph.inputs()) {
    Shape shape;
    for (const ir::Dim& dim : input.shape()) shape.push_back(example_value(dim).value());
    std::vector<double> values(shape.numel());
    for (double& value : values) {
      value = is_float(input.dtype()) ? std::uniform_real_distribution(-2.0, 2.0)(random) : random() % 2;
    }
    inputs.push_back(HostTensor::from_values<double>(input.dtype(), shape, values));
  }
  return inputs;
}

}  // namespace

ir::Method parse(std::string_view text) { return ir::parse(text, ops::find_core_operator); }

std::string operators_of(const ir::Graph& graph) {
  std::vector<std::string> names;
  for (const ir::Node& node : graph) {
    const auto call = node.as(ops::call_partition);
    const std::string_view name = node.op().name();
    names.emplace_back(call ? "{" + operators_of(*call->body) + "}" : name.substr(name.find('.') + 1));
  }
  return join(names, " ");
}

std::string abbreviated(std::string text) {
  for (const auto& [name, mark] :
       {std::pair("dequantize_per_channel", "W"), {"dequantize_per_tensor", "DQ"}, {"quantize_per_tensor", "Q"}}) {
    for (size_t at = 0; (at = text.find(name)) != std::string::npos;) text.replace(at, std::string(name).size(), mark);
  }
  return text;
}

void expect_same_results(const ir::Graph& before, const ir::Graph& after) {
  const reference::Tensors inputs = seeded_inputs(before);
  const reference::Tensors expected = reference::interpret(before, inputs);
  const reference::Tensors actual = reference::interpret(after, inputs);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t output = 0; output < expected.size(); ++output) {
    ASSERT_TRUE(actual[output].shape() == expected[output].shape());
    for (int64_t i = 0; i < expected[output].numel(); ++i) {
      const double found = actual[output].at(i);
      const double wanted = expected[output].at(i);
      if (found == wanted || (std::isnan(found) && std::isnan(wanted))) continue;
      ASSERT_NEAR(found, wanted, 1e-5 * (1 + std::abs(wanted))) << "output " << output << ", element " << i;
    }
  }
}

std::string after_passes(std::string_view text, const std::vector<passes::Pass>& passes) {
  const ir::Method method = parse(text);
  passes::PassContext context;
  passes::PassManager(passes).run(*method.graph, context);
  expect_same_results(*parse(text).graph, *method.graph);
  return operators_of(*method.graph);
}

std::string after_general_passes(std::string_view text) { return after_passes(text, passes::general_passes()); }

}  // namespace taper::testing
