#include <gtest/gtest.h>

#include "compiler/graphs.h"
#include "expect_error.h"
#include "taper/ops/core/activation.h"
#include "taper/passes/general.h"
#include "taper/passes/manager.h"
#include "taper/passes/rewrite.h"

namespace taper::testing {
namespace {

/// The general passes on `body`, which sees the inputs and a few numbers.
std::string simplified(const std::string& inputs, const std::string& body) {
  return after_general_passes("graph(" + inputs + R"() {
    %one: float32[] = constant [1.0]
    %half: float32[] = constant [0.5]
    %eps: float32[] = constant [1e-5])" +
                              body + "}");
}

passes::Pass swap(const char* name, const ir::Op<ops::Unary>& from, const ir::Op<ops::Unary>& to) {
  return passes::pattern_pass(name, "", {[&](const ir::Node& root) {
                                const auto args = root.as(from);
                                return args ? ir::Values{to(*args)} : ir::Values();
                              }});
}

TEST(PassManager, RepeatsUntilNothingChangesWithinItsOwnLimit) {
  const std::vector<passes::Pass> backwards{swap("third", ops::tanh, ops::exp), swap("second", ops::sigmoid, ops::tanh),
                                            swap("first", ops::relu, ops::sigmoid)};
  const auto run = [&](int round_limit) {
    const ir::Method method = parse("graph(%x: float32[2]) { %a = aten.relu(%x)  return %a }");
    passes::PassContext context;
    passes::PassManager(backwards, round_limit).run(*method.graph, context);
    return operators_of(*method.graph);
  };
  EXPECT_TRUE(fails_with("after 2 rounds: second", [&] { return run(2); }));
  EXPECT_EQ(run(4), "exp");
}

TEST(PassManager, RefusesAReplacementOfAnotherType) {
  const passes::Pass wrong = passes::pattern_pass("wrong", "", {[](const ir::Node& root) {
                                                    return ir::Values{ops::cast({root.inputs().front(), DType::i32})};
                                                  }});
  EXPECT_TRUE(fails_with("in the pass wrong: node a", [&] {
    return after_passes("graph(%x: float32[2]) { %a = aten.relu(%x)  return %a }", {wrong});
  }));
}

constexpr const char* image = "%x: float32[1, 2, 3, 3]";
const std::string convolution = R"(
    %w: float32[2, 2, 1, 1] = constant [1.0, 2.0, -3.0, 0.5]
    %scale: float32[2, 1, 1] = constant [2.0, -0.25]
    %shift: float32[2, 1, 1] = constant [0.1, 3.0]
    %c = aten.convolution(%x, %w, none, [1, 1], [0, 0], [1, 1], false, [0, 0], 1))";

TEST(FoldBatchNorm, FoldsAWholeChainInOneSweep) {
  const std::string text = "graph(" + std::string(image) + ") {" + convolution + R"(
    %m1 = aten.mul(%c, %scale)   %n1 = aten.add(%m1, %shift)
    %m2 = aten.mul(%scale, %n1)  %n2 = aten.sub(%m2, %shift)
    %m3 = aten.mul(%n2, %scale)  %n3 = aten.add(%shift, %m3)
    return %n3 })";
  const ir::Method method = parse(text);
  passes::PassContext context;
  passes::fold_batch_norm().run(*method.graph, context);
  EXPECT_EQ(operators_of(*method.graph), "convolution");
  expect_same_results(*parse(text).graph, *method.graph);
}

TEST(FoldBatchNorm, LeavesAValueWithAnotherUser) {
  EXPECT_EQ(simplified(image, convolution + " %m = aten.mul(%c, %scale)  return %m, %c"), "convolution mul");
}

TEST(FoldBatchNorm, CopiesAWeightWithAnotherUser) {
  EXPECT_EQ(simplified(image, convolution + R"(
    %m = aten.mul(%c, %scale)
    %d = aten.convolution(%m, %w, none, [1, 1], [0, 0], [1, 1], false, [0, 0], 1)
    return %d)"),
            "convolution convolution");
}

TEST(FoldBatchNorm, ScalesTheOutputChannelsOfAGroupedTransposedConvolution) {
  EXPECT_EQ(simplified(image, R"(
    %w: float32[2, 2, 1, 2] = constant [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]
    %scale: float32[4, 1, 1] = constant [2.0, -1.0, 0.5, 3.0]
    %c = aten.convolution(%x, %w, none, [2, 2], [0, 0], [1, 1], true, [0, 0], 2)
    %m = aten.mul(%c, %scale)
    return %m)"),
            "convolution");
}

TEST(FoldBatchNorm, LeavesAScaleAlongAnotherAxis) {
  EXPECT_EQ(simplified("%x: float32[1, 2, 2, 2]", convolution + R"(
    %columns: float32[2] = constant [2.0, 3.0]
    %m = aten.mul(%c, %columns)
    return %m)"),
            "convolution mul");
}

TEST(FoldGates, MovesOnlyAGateOfChannelsThatIsCheaperOnTheWeight) {
  const auto gates_the_weight = [](const std::string& x, const std::string& gate) {
    const std::string text = "graph(%x: float32" + x + ", %gate: float32" + gate + R"() {
      %w: float32[2, 2, 1, 1] = constant [1.0, -2.0, 3.0, 4.0]
      %m = aten.mul(%gate, %x)
      %c = aten.convolution(%m, %w, none, [1, 1], [1, 1], [1, 1], false, [0, 0], 1)
      return %c })";
    const ir::Method method = parse(text);
    passes::PassContext context;
    const bool changed = passes::fold_gates().run(*method.graph, context);
    expect_same_results(*parse(text).graph, *method.graph);
    return changed;
  };
  EXPECT_TRUE(gates_the_weight("[1, 2, 3, 3]", "[1, 2, 1, 1]"));
  EXPECT_FALSE(gates_the_weight("[1, 2, 2, 2]", "[1, 2, 1, 1]"));
  EXPECT_FALSE(gates_the_weight("[1, 2, 3, 3]", "[1, 1, 3, 3]"));
  EXPECT_FALSE(gates_the_weight("[2, 2, 3, 3]", "[2, 2, 1, 1]"));
}

TEST(Cleanup, FoldsMergesAndDrops) {
  EXPECT_EQ(simplified("%x: float32[3]", R"(
    %count = aten.arange(3)  %ramp = aten._to_copy(%count, float32)
    %a = aten.add(%x, %ramp)  %b = aten.add(%x, %ramp)  %unused = aten.exp(%a)
    %c = aten.mul(%a, %b)  %d = aten.mul(%c, %one)
    return %d)"),
            "add mul");
}

TEST(Cleanup, CancelsViewsAndPermutes) {
  EXPECT_EQ(simplified("%x: float32[2, 3, 4]", R"(
    %a = aten.permute_copy(%x, [1, 2, 0])  %b = aten.permute_copy(%a, [2, 0, 1])
    %c = aten.view_copy(%b, [24])  %d = aten.view_copy(%c, [2, 3, 4])
    %e = aten.permute_copy(%d, [1, 2, 0])  %f = aten.permute_copy(%e, [1, 2, 0])
    return %f)"),
            "permute_copy");
}

TEST(Cleanup, ComposesClampsAndKeepsALossyCast) {
  EXPECT_EQ(simplified("%x: float32[16]", R"(
    %a = aten.relu(%x)  %b = aten.clamp(%a, -0.5, 0.5)
    %c = aten._to_copy(%b, float16)  %d = aten._to_copy(%c, float32)
    return %d)"),
            "clamp _to_copy _to_copy");
}

TEST(Cleanup, KeepsACastThatDropsTheSign) {
  const auto through = [](const std::string& from, const std::string& middle) {
    const ir::Method method = parse("graph(%x: " + from + "[2]) { %a = aten._to_copy(%x, " + middle +
                                    ")  %b = aten._to_copy(%a, float32)  return %b }");
    passes::PassContext context;
    passes::simplify_arithmetic().run(*method.graph, context);
    return method.graph->size();
  };
  EXPECT_EQ(through("int8", "uint16"), 2);
  EXPECT_EQ(through("int32", "uint64"), 2);
  EXPECT_EQ(through("int8", "int16"), 1);
  EXPECT_EQ(through("uint8", "uint16"), 1);
  EXPECT_EQ(through("uint8", "int16"), 1);
}

TEST(Cleanup, KeepsALargeBroadcastOutOfTheFile) {
  const ir::Method method = parse("graph() { %a = aten.full([4096, 4096], 0, float32)  return %a }");
  passes::PassContext context;
  EXPECT_FALSE(passes::fold_constants().run(*method.graph, context));
}

std::string norm(const std::string& axis, const std::string& input) {
  return R"(
    %gain: float32[4] = constant [1.0, 2.0, 3.0, 4.0]
    %mean = aten.mean(%x, [)" +
         axis + R"(])  %centered = aten.sub(%x, %mean)
    %square = aten.mul()" +
         input + ", " + input + ")  %variance = aten.mean(%square, [" + axis + R"(])
    %sum = aten.add(%variance, %eps)  %root = aten.sqrt(%sum)  %unit = aten.div()" +
         input + R"(, %root)
    %scaled = aten.mul(%gain, %unit)  %y = aten.add(%scaled, %gain)
    return %y)";
}

TEST(Recognize, NormsOverTheLastAxisOnly) {
  EXPECT_EQ(simplified("%x: float32[4, 4]", norm("1", "%centered")), "layer_norm");
  EXPECT_EQ(simplified("%x: float32[4, 4]", norm("1", "%x")), "rms_norm add");
  EXPECT_EQ(simplified("%x: float32[4, 4]", norm("0", "%x")), "mul mean add sqrt div mul add");
}

std::string gelu(const std::string& divisor) {
  return "%divisor: float32[] = constant [" + divisor + R"(]
    %a = aten.div(%x, %divisor)  %b = aten.erf(%a)  %c = aten.add(%one, %b)
    %d = aten.mul(%x, %half)  %y = aten.mul(%d, %c)
    return %y)";
}

TEST(Recognize, GeluWithTheRightConstantOnly) {
  EXPECT_EQ(simplified("%x: float32[9]", gelu("1.4142135")), "gelu");
  EXPECT_EQ(simplified("%x: float32[9]", gelu("1.4")), "div erf add mul mul");
}

std::string attention(const std::string& masking) {
  return simplified("%q: float32[1, 2, 8, 4], %k: float32[1, 2, 2, 4], %v: float32[1, 2, 2, 5], %hidden: bool[8, 2]",
                    R"(
    %kt = aten.permute_copy(%k, [0, 1, 3, 2])  %product = aten.matmul(%q, %kt)  %scores = aten.mul(%product, %half))" +
                        masking + " %p = aten.softmax(%masked, 3)  %y = aten.matmul(%p, %v)  return %y");
}

TEST(Recognize, AttentionKeepsWhatARowWithNoKeyGives) {
  // With two keys and a random mask, some rows see none. They are NaN under -inf, and an average under -1e9.
  for (const std::string fill : {"-inf", "-1e9"}) {
    const std::string found =
        attention(" %fill: float32[] = constant [" + fill + "]  %masked = aten.where(%hidden, %fill, %scores)");
    EXPECT_NE(found.find("scaled_dot_product_attention"), std::string::npos) << found;
    EXPECT_EQ(found.find("softmax"), std::string::npos) << found;
  }
}

TEST(Recognize, AttentionWithAConstantMaskIsOneNode) {
  EXPECT_EQ(attention(" %bias: float32[2] = constant [0.0, -1.0]  %masked = aten.add(%scores, %bias)"),
            "scaled_dot_product_attention");
}

}  // namespace
}  // namespace taper::testing
