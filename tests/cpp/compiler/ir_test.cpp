#include <gtest/gtest.h>

#include <random>

#include "compiler/graphs.h"
#include "expect_error.h"
#include "taper/ir/builder.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/ir/text/expression.h"
#include "taper/ir/text/print.h"
#include "taper/ir/verify.h"
#include "taper/ops/core/activation.h"

namespace taper::testing {
namespace {

using ir::Dim;

Dim symbol(const char* name, int64_t least, int64_t most) {
  return Dim(std::make_shared<const ir::Symbol>(ir::Symbol{name, {least, most}, least}));
}

TEST(Sizes, HaveOneCanonicalForm) {
  const Dim s = symbol("s", 2, 100), t = symbol("t", 1, INT64_MAX);
  EXPECT_EQ((s + 1) * (s - 1), s * s - 1);
  EXPECT_EQ(floor_div(s * t * 6, t * 2), s * 3);
  EXPECT_EQ(floor_div(floor_div(s - 1, 2), 2), floor_div(s - 1, 4));
  EXPECT_EQ(mod(s * 4 + 3, 2), 1);
  EXPECT_EQ(min(s, 512), s);
  EXPECT_EQ(scaled(s, 2.0), s * 2);
  EXPECT_FALSE(may_be_equal(s, s + 1));
  EXPECT_TRUE(fails_with("overflows", [] { return Dim(INT64_MAX) * 2; }));
}

/// Builds the same random expression from a symbol, or from that symbol's value.
Dim random_size(std::mt19937& random, const Dim& s, int depth) {
  const auto small = [&] { return static_cast<int64_t>(random() % 15) - 5; };
  if (depth == 0) return random() % 2 == 0 ? s : small();
  const Dim a = random_size(random, s, depth - 1);
  const Dim b = random_size(random, s, depth - 1);
  const int64_t divisor = small() * 2 + 1 + static_cast<int64_t>(random() % 2) * 13;
  switch (random() % 8) {
    case 0: return a + b;
    case 1: return a - b;
    case 2: return a * b;
    case 3: return floor_div(a, divisor);
    case 4: return mod(a, divisor);
    case 5: return min(a, b);
    case 6: return floor_div(a, s + 1);
    default: return is_at_least(a, b);
  }
}

TEST(Sizes, SimplifyingPrintingAndBoundingKeepTheValue) {
  const Dim s = symbol("s", 0, 12);
  for (uint32_t seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    const Dim size = random_size(random, s, 3);
    SCOPED_TRACE(to_string(size));
    const auto parsed = to_size(ir::parse_expression(to_string(size)), [&](const std::string&) { return s; });
    ASSERT_TRUE(parsed);
    for (int64_t value = 0; value <= 12; value += 3) {
      random.seed(seed);
      const int64_t expected = random_size(random, value, 3).value();
      ir::SizeBindings bindings;
      bindings.bind(*s.as_symbol(), value);
      ASSERT_EQ(bindings.evaluate(size), expected);
      ASSERT_EQ(bindings.evaluate(*parsed), expected);
      ASSERT_TRUE(size.range().min <= expected && expected <= size.range().max);
    }
  }
}

TEST(Sizes, ReadSymPyAndPython) {
  const Dim s = symbol("s", 2, 100);
  const auto read = [&](std::string_view text) {
    return to_size(ir::parse_expression(text), [&](const std::string&) { return s; });
  };
  EXPECT_EQ(read("Add(Mul(Integer(2), Symbol('s', positive=True, integer=True)), Integer(-1))"), s * 2 - 1);
  EXPECT_EQ(read("TruncToInt(Mul(Float('1.7', precision=53), ToFloat(Symbol('s'))))"), scaled(s, 1.7));
  EXPECT_EQ(read("L['x'].size()[0] >= 2 and not L['x'].size()[0] > 100"), Dim(1));
  EXPECT_EQ(read("FloatPow(ToFloat(s), 0.5)"), std::nullopt);
  EXPECT_TRUE(fails_with("nests deeper", [] { return ir::parse_expression(std::string(10000, '(')); }));
}

TEST(TextForm, ParsesBackToItself) {
  const std::string text = R"(size s in [2, inf] = 3
size n in [0, 8]
graph(%x: float32[2*s + 1, 4], %p: bool[]) {
  %w: float32[2, 4] = constant [0.1, -2.0, inf, 1e-30, 0.0, 1.0, 2.0, 3.0]
  %0: float32[2*s + 1, 2] = aten.linear(%x, %w, bias=none)
  %1: float32[s, 2] = aten.slice_copy(%0, axis=0, start=1, end=2*s + 1, step=2)
  %2: int64[n, 2] = aten.nonzero(%w, count=n)
  %3: float32[n, 2, 4] = aten.index(%w, [%2, none])
  %5: float16[s, 2] = higher_order.cond(%p, if_true=graph(%a: float32[s, 2]) {
    %4: float16[s, 2] = aten._to_copy(%a, dtype=float16)
    return %4
  }, if_false=graph(%b: float32[s, 2]) {
    %6: float16[s, 2] = aten.full(shape=[s, 2], value=-inf, dtype=float16)
    return %6
  }, [%1])
  taper.check(%p, message="say \"no\"")
  return %3, %5
}
)";
  const std::string printed = ir::print(*parse(text).graph);
  EXPECT_EQ(ir::print(*parse(printed).graph), printed);
  EXPECT_EQ(printed.substr(0, text.find("%5")), text.substr(0, text.find("%5")));
}

TEST(TextForm, NamesWhatIsWrong) {
  const auto body = [](const std::string& line) {
    return [line] { return parse("graph(%x: float32[2, 3]) {\n" + line + "\nreturn %x }"); };
  };
  EXPECT_TRUE(fails_with("line 2: expected an operator", body("%y = aten.nothing(%x)")));
  EXPECT_TRUE(fails_with("%z is not defined", body("%y = aten.relu(%z)")));
  EXPECT_TRUE(fails_with("is declared as float32[3], but it is float32[2, 3]", body("%y: float32[3] = aten.relu(%x)")));
  EXPECT_TRUE(fails_with("cannot view [2, 3] as [5]", body("%y = aten.view_copy(%x, [5])")));
}

constexpr std::string_view two_nodes = "graph(%x: float32[2]) { %a = aten.relu(%x)  %b = aten.exp(%a)  return %b }";

TEST(Verifier, FindsAUseBeforeItsDefinition) {
  const ir::Method method = parse(two_nodes);
  ir::Graph& graph = *method.graph;
  graph.move(*graph.begin(), graph.exit());
  EXPECT_TRUE(fails_with("node b (aten.exp): an operand is not defined before it", [&] { verify(graph); }));
}

TEST(Verifier, FindsAWrongType) {
  const ir::Method method = parse(two_nodes);
  ir::Graph& graph = *method.graph;
  graph.insert(graph.draft(ops::relu, {graph.inputs().front()}, {{DType::f32, {3}}}), graph.exit());
  EXPECT_TRUE(fails_with("expected a result of type float32[2], found float32[3]", [&] { verify(graph); }));
}

TEST(Builder, LeavesTheGraphAloneUntilItCommits) {
  const ir::Method method = parse(two_nodes);
  const std::string before = ir::print(*method.graph);
  {
    const ir::Builder builder(*method.graph);
    ops::tanh({method.graph->inputs().front()});
  }
  EXPECT_EQ(ir::print(*method.graph), before);
  EXPECT_TRUE(method.graph->inputs().front().has_one_use());
}

TEST(Builder, CarriesProvenanceAcrossAReplacement) {
  const ir::Method method = parse(two_nodes);
  ir::Graph& graph = *method.graph;
  ir::Builder builder(graph);
  builder.replace(*graph.exit().previous(), {ops::tanh({graph.inputs().front()})});

  const ir::Node& fused = *graph.begin();
  EXPECT_EQ(graph.size(), 1);
  EXPECT_EQ(fused.covers().size(), 2);
  ASSERT_EQ(fused.result().origins().size(), 1);
  EXPECT_EQ(fused.result().origins().front().node->name, "b");
}

}  // namespace
}  // namespace taper::testing
