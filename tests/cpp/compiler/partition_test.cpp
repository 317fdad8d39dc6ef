#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "compiler/graphs.h"
#include "expect_error.h"
#include "taper/ir/verify.h"
#include "taper/ops/core/control.h"
#include "taper/partition/decompose.h"
#include "taper/partition/duplicate_outputs.h"
#include "taper/partition/narrowing.h"
#include "taper/partition/outline.h"
#include "taper/partition/partitioner.h"

namespace taper::testing {
namespace {

partition::Judge refusing(std::set<std::string_view> names) {
  return [refused = std::move(names)](const ir::Node& node) {
    return refused.contains(node.op().name()) ? partition::Refusal("no") : std::nullopt;
  };
}

void expect_clean_boundary(const ir::Graph& body) {
  const ir::Values outputs = body.outputs();
  for (const ir::Value input : body.inputs()) EXPECT_FALSE(input.uses().empty());
  for (const ir::Value output : outputs) {
    EXPECT_NE(output.producer(), nullptr);
    EXPECT_EQ(std::count(outputs.begin(), outputs.end(), output), 1);
  }
}

struct Outcome {
  std::string operators;
  size_t partitions;
  std::vector<std::string> reasons;
};

Outcome partitioned(const std::string& text, const partition::Judge& judge, size_t min_nodes = 1) {
  const ir::Method method = parse(text);
  const partition::Partitioning result =
      partition::make_partitions(*method.graph, judge, partition::PartitionOptions{min_nodes});
  verify(*method.graph);
  expect_same_results(*parse(text).graph, *method.graph);
  for (const ir::Node* call : result.calls) expect_clean_boundary(*call->subgraphs().front());
  Outcome outcome{operators_of(*method.graph), result.calls.size()};
  for (const partition::Fallback& fallback : result.fallbacks) outcome.reasons.push_back(fallback.reason);
  return outcome;
}

const std::string diamond = R"(graph(%x: float32[4]) {
  %a = aten.relu(%x)  %b = aten.sin(%a)  %c = aten.tanh(%a)  %d = aten.add(%b, %c)
  return %d, %c, %d, %x })";

TEST(Partitioner, SplitsWhereOnePartitionWouldMakeACycle) {
  EXPECT_EQ(partitioned(diamond, refusing({})).operators, "{relu sin tanh add}");
  EXPECT_EQ(partitioned(diamond, refusing({"aten.sin"})).operators, "{relu tanh} sin {add}");
}

/// Its tool refuses a partition that has all of some operators, and names no node.
class Fussy final : public partition::Backend, public partition::Lowering {
 public:
  explicit Fussy(std::string operators) : operators_(std::move(operators)) {}

  std::string_view name() const override { return "fussy"; }
  std::unique_ptr<Lowering> start() const override { return std::make_unique<Fussy>(operators_); }
  void add(const ir::Node& /*node*/) override {}
  partition::DelegateBlob finish(const ir::Graph& partition) override {
    expect_clean_boundary(partition);
    if (operators_of(partition).find(operators_) != std::string::npos) throw partition::NodesRefused("no");
    return {};
  }

 private:
  std::string operators_;
};

std::string culprits_of(const std::string& refused, std::optional<size_t> named = {}) {
  const ir::Method method = parse(diamond);
  std::vector<const ir::Node*> nodes;
  for (const ir::Node& node : *method.graph) nodes.push_back(&node);
  const partition::NodesRefused refusal("no", named ? std::vector{nodes[*named]->id()} : std::vector<uint32_t>());
  std::string text;
  for (const auto& [id, reason] : find_culprits(Fussy(refused), *method.graph, refusal))
    text += fmt::format("{}: {}", (*std::ranges::find(nodes, id, &ir::Node::id))->op().name(), reason);
  return text;
}

TEST(Narrowing, FindsTheNodeThatAToolRefuses) {
  EXPECT_EQ(culprits_of("tanh"), "aten.tanh: no");
  EXPECT_EQ(culprits_of("tanh", 1), "aten.sin: no");
  EXPECT_EQ(culprits_of("sin tanh"), "aten.tanh: together with the nodes before it, no");
}

TEST(Partitioner, DissolvesItsPartitions) {
  const ir::Method method = parse(diamond);
  partition::make_partitions(*method.graph, refusing({"aten.sin"}));
  partition::dissolve_partitions(*method.graph, 1);
  EXPECT_EQ(operators_of(*method.graph), "{relu tanh} sin add");
  partition::dissolve_partitions(*method.graph, 0);
  verify(*method.graph);
  expect_same_results(*parse(diamond).graph, *method.graph);
}

TEST(Partitioner, LeavesSmallPartitionsAndSaysWhy) {
  const Outcome outcome = partitioned(diamond, refusing({"aten.sin"}), 2);
  EXPECT_EQ(outcome.operators, "{relu tanh} sin add");
  EXPECT_EQ(outcome.reasons.back(), "its partition has 1 node, and --min-acc-module-size is 2");
}

TEST(Partitioner, MakesNoMorePartitionsThanTheLongestAlternatingPathForces) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    std::string text = "graph(%v0: float32[2]) {", outputs = "%v0";
    std::vector<size_t> entries{0};  // The most times that a path to each value enters the back end.
    std::vector<bool> delegated{false};
    for (size_t value = 1; value <= 20; ++value) {
      const size_t a = random() % value, b = random() % value;
      delegated.push_back(random() % 3 != 0);
      const auto through = [&](size_t operand) {
        return entries[operand] + (delegated[value] && !delegated[operand] ? 1 : 0);
      };
      entries.push_back(std::max(through(a), through(b)));
      text += fmt::format(" %v{} = aten.{}(%v{}, %v{})", value, delegated[value] ? "add" : "sub", a, b);
      outputs += fmt::format(", %v{}", value);
    }
    const Outcome outcome = partitioned(text + " return " + outputs + "}", refusing({"aten.sub"}));
    ASSERT_EQ(outcome.partitions, *std::max_element(entries.begin(), entries.end())) << text;
  }
}

TEST(Partitioner, KeepsAQuantizedClusterWhole) {
  const Outcome outcome = partitioned(R"(graph(%x: float32[4]) {
    %q = quantized_decomposed.quantize_per_tensor(%x, 0.1, 0, -128, 127, int8)
    %shared = quantized_decomposed.dequantize_per_tensor(%q, 0.1, 0, -128, 127, int8)
    %a = aten.sin(%shared)  %r = aten.relu(%a)
    %qa = quantized_decomposed.quantize_per_tensor(%r, 0.1, 0, -128, 127, int8)
    %b = aten.tanh(%shared)
    %qb = quantized_decomposed.quantize_per_tensor(%b, 0.1, 0, -128, 127, int8)
    return %qa, %qb })",
                                      refusing({"aten.sin"}));
  EXPECT_EQ(outcome.operators,
            "{quantize_per_tensor dequantize_per_tensor tanh quantize_per_tensor} dequantize_per_tensor sin relu "
            "quantize_per_tensor");
  EXPECT_EQ(outcome.reasons.front(), "it is quantized together with aten.sin: no");
}

TEST(Partitioner, RunsANodeAfterTheOneThatDefinesItsSize) {
  EXPECT_EQ(partitioned(R"(size n in [0, 4]
    graph(%x: float32[4]) {
      %a = aten.relu(%x)  %found = aten.nonzero(%a, n)  %ramp = aten.arange(n)
      return %ramp })",
                        refusing({"aten.nonzero"}))
                .operators,
            "{relu} nonzero {arange}");
}

TEST(Decompose, OnlyWhenThePartsAreTakenOrNothingRunsTheWhole) {
  const auto decomposed = [](const partition::Judge& judge, bool can_run_whole) {
    return after_passes("graph(%x: float32[4]) { %y = aten.silu(%x)  return %y }",
                        {partition::decompose_refused(judge, [=](const ir::Node&) { return can_run_whole; })});
  };
  EXPECT_EQ(decomposed(refusing({}), false), "silu");
  EXPECT_EQ(decomposed(refusing({"aten.silu"}), true), "sigmoid mul");
  EXPECT_EQ(decomposed(refusing({"aten.silu", "aten.sigmoid"}), true), "silu");
  EXPECT_EQ(decomposed(refusing({"aten.silu", "aten.sigmoid"}), false), "sigmoid mul");
}

const std::string repeated_outputs = R"(graph(%x: float32[4]) {
  %a, %b, %c = taper.call_partition(0, graph(%p: float32[4]) {
    %y = aten.relu(%p)  %z = aten.exp(%y)  return %y, %z, %y }, [%x])
  %d, %e = taper.call_partition(1, graph(%p: float32[4]) { %y = aten.sin(%p)  return %y, %y }, [%c])
  return %a, %b, %c, %d, %e })";

TEST(DuplicateOutputs, RewritesTheGivenPartitionsOnly) {
  const ir::Method method = parse(repeated_outputs);
  ir::Graph& graph = *method.graph;
  std::vector<std::string> log;
  passes::PassContext context{[&](std::string_view line) { log.emplace_back(line); }};
  EXPECT_EQ(partition::remove_duplicate_outputs(graph, {0}, context), (partition::OutputMaps{{0, {0, 1, 0}}}));
  EXPECT_EQ(log, std::vector<std::string>{"partition 0: output 2 repeats output 0, and is replaced by it"});
  EXPECT_EQ((*graph.begin()).results().size(), 2);
  EXPECT_EQ(graph.exit().previous()->results().size(), 2);
  verify(graph);
  expect_same_results(*parse(repeated_outputs).graph, graph);
}

TEST(DuplicateOutputs, ReportsAMalformedUse) {
  const ir::Method method = parse(repeated_outputs);
  passes::PassContext context;
  EXPECT_TRUE(fails_with("calls no partition 7",
                         [&] { return partition::remove_duplicate_outputs(*method.graph, {7}, context); }));
  const ir::Subgraph body = (*method.graph->begin()).subgraphs().front();
  body->set_outputs({body->outputs().front()});
  EXPECT_TRUE(fails_with("partition 0 has 1 output, but its caller uses 3 results",
                         [&] { return partition::remove_duplicate_outputs(*method.graph, {0}, context); }));
}

}  // namespace
}  // namespace taper::testing
