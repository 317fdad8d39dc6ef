#include "taper/emit/emit.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "taper/emit/memory_plan.h"
#include "taper/ir/text/parse.h"
#include "taper/ops/library.h"
#include "taper/session/session.h"
#include "taper/support/error.h"

namespace taper::emit {
namespace {

using Numbers = std::vector<double>;
using Names = std::vector<std::string>;

HostTensor vector_of(const Numbers& values, DType dtype = DType::f32) {
  return HostTensor::from_values<double>(dtype, {std::ssize(values)}, values);
}

Numbers numbers_in(const HostTensor& tensor) {
  Numbers numbers;
  for (int64_t i = 0; i < tensor.numel(); ++i) numbers.push_back(tensor.at(i));
  return numbers;
}

LoweredMethod parsed(std::string_view text) { return {ir::parse(text, ops::find_core_operator)}; }

/// The graph's last input is a buffer that starts as [1, 2, 3, 4], and its last output is that buffer's new value.
LoweredMethod with_state(std::string_view text) {
  LoweredMethod lowered = parsed(text);
  lowered.method.states = {{"cache", vector_of({1, 2, 3, 4})}};
  lowered.method.mutated = {lowered.method.user_input_count()};
  return lowered;
}

struct Emitted {
  explicit Emitted(const std::vector<LoweredMethod>& methods, bool stock_runtime = false)
      : use(emit_program(methods, {stock_runtime}, sink)), session(sink.contents(), "test.pte") {}

  std::vector<Numbers> call(const std::vector<HostTensor>& inputs, std::string_view method = {}) {
    std::vector<Numbers> outputs;
    for (const HostTensor& output : session.call(inputs, method).outputs) outputs.push_back(numbers_in(output));
    return outputs;
  }

  Names instructions() const {
    Names names;
    for (const session::InstructionInfo& instruction : session.method().instructions) names.push_back(instruction.name);
    return names;
  }

  std::string refusal(const std::vector<HostTensor>& inputs) {
    try {
      call(inputs);
    } catch (const Error& error) {
      return error.what();
    }
    return "it was accepted";
  }

  MemorySink sink;
  MemoryUse use;
  session::Session session;
};

/// Each of these runs for Taper's runtime and again for the stock one, whose files Taper's runs too.
class EitherRuntime : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(Emit, EitherRuntime, testing::Bool());

TEST(MemoryPlan, LifetimesThatShareAStepShareNoByte) {
  std::mt19937 random(1);
  // Short lives are placed largest first; long ones overlap too much for that.
  for (const size_t longest : {10, 1000}) {
    std::vector<Lifetime> lifetimes(1000);
    uint64_t total = 0;
    for (Lifetime& lifetime : lifetimes) {
      lifetime = {random() % 5000, random() % 1500};
      lifetime.last = lifetime.first + random() % longest;
      total += lifetime.bytes;
    }
    const MemoryPlan plan = plan_memory(lifetimes);
    EXPECT_LT(plan.bytes, total * 2 / 3);
    for (size_t a = 0; a < lifetimes.size(); ++a) {
      ASSERT_LE(plan.offsets[a] + lifetimes[a].bytes, plan.bytes);
      for (size_t b = 0; b < a; ++b) {
        if (lifetimes[a].last < lifetimes[b].first || lifetimes[b].last < lifetimes[a].first) continue;
        ASSERT_TRUE(plan.offsets[a] + lifetimes[a].bytes <= plan.offsets[b] ||
                    plan.offsets[b] + lifetimes[b].bytes <= plan.offsets[a]);
      }
    }
  }
}

TEST(Emit, AChainNeedsTwoTensorsOfMemoryAndAStaticViewNoInstruction) {
  Emitted emitted({parsed(R"(graph(%x: float32[16]) {
    %a = aten.neg(%x)
    %b = aten.view_copy(%a, [4, 4])
    %c = aten.abs(%b)
    %d = aten.neg(%c)
    %e = aten.neg(%d)
    return %e })")});
  EXPECT_EQ(emitted.use.arena_bytes, 2 * 64);
  EXPECT_EQ(emitted.instructions().size(), 4);
  EXPECT_EQ(emitted.call({vector_of(Numbers(16, 3))})[0], Numbers(16, 3));
}

TEST_P(EitherRuntime, AViewKeepsItsSourceAlive) {
  Emitted emitted({parsed(R"(size n in [1, 8] = 2
    graph(%x: float32[n]) {
    %a = aten.neg(%x)
    %view = aten.view_copy(%a, [1, n])
    %b = aten.add(%x, %x)
    %c = aten.add(%b, %b)
    %d = aten.add(%c, %c)
    return %view, %d, %x })")},
                  GetParam());
  EXPECT_EQ(emitted.call({vector_of({1, 2, 3})}), (std::vector<Numbers>{{-1, -2, -3}, {8, 16, 24}, {1, 2, 3}}));
}

TEST_P(EitherRuntime, ACacheIsUpdatedWhereItLies) {
  Emitted emitted({with_state(R"(graph(%at: int64[1], %x: float32[1], %cache: float32[4]) {
    %new = aten.index_put(%cache, [%at], %x, false)
    return %new, %new })")},
                  GetParam());
  EXPECT_EQ(emitted.instructions(), Names{"aten::index_put.out"});
  EXPECT_EQ(emitted.call({vector_of({1}, DType::i64), vector_of({9})})[0], (Numbers{1, 9, 3, 4}));
  EXPECT_EQ(emitted.call({vector_of({3}, DType::i64), vector_of({8})})[0], (Numbers{1, 9, 3, 8}));
  emitted.session.reset_state();
  EXPECT_EQ(emitted.call({vector_of({0}, DType::i64), vector_of({7})})[0], (Numbers{7, 2, 3, 4}));
}

TEST_P(EitherRuntime, OldElementsThatAreStillWantedSurviveAnUpdate) {
  Emitted emitted({with_state(R"(graph(%x: float32[1], %cache: float32[4]) {
    %old = aten.view_copy(%cache, [2, 2])
    %new = aten.slice_scatter(%cache, %x, 0, 0, 1, 1)
    return %old, %new })")},
                  GetParam());
  EXPECT_EQ(emitted.call({vector_of({9})})[0], (Numbers{1, 2, 3, 4}));
  EXPECT_EQ(emitted.call({vector_of({8})})[0], (Numbers{9, 2, 3, 4}));
}

TEST_P(EitherRuntime, InputsThatSwapAreBothWrittenBack) {
  LoweredMethod swap = parsed("graph(%a: float32[1], %b: float32[1]) { return %a, %b, %a }");
  swap.method.mutated = {0, 1};
  const session::Results results = Emitted({swap}, GetParam()).session.call({{vector_of({1}), vector_of({2})}});
  ASSERT_EQ(results.updated_inputs.size(), 2);
  EXPECT_EQ(results.outputs[0].at(0), 1);
  EXPECT_EQ(results.updated_inputs[0].value.at(0), 2);
  EXPECT_EQ(results.updated_inputs[1].value.at(0), 1);
}

TEST_P(EitherRuntime, MethodsShareStateAndEqualWeights) {
  const std::string weights = "%w: float32[4, 256] = constant [2]  %total = aten.sum(%w, [0, 1])";
  LoweredMethod twice =
      with_state("graph(%cache: float32[4]) {" + weights + " %new = aten.add(%cache, %cache) return %total, %new }");
  LoweredMethod read = with_state("graph(%cache: float32[4]) {" + weights + " return %cache, %total }");
  read.method.name = "read";
  read.method.mutated = {};
  Emitted emitted({twice, read}, GetParam());
  EXPECT_LT(emitted.use.weights_bytes, 2 * 4096);
  emitted.call({});
  EXPECT_EQ(emitted.call({}, "read"), (std::vector<Numbers>{{2, 4, 6, 8}, {2048}}));

  read.method.states[0].initial = vector_of({1, 2, 3, 5});
  EXPECT_THROW(Emitted({twice, read}), Error);
}

/// Fibonacci numbers: the carried values change places, and `step` is made before the loop and read in every round.
constexpr std::string_view fibonacci = R"(
  graph(%x: float32[n], %limit: float32[1]) {
    %step = aten.abs(%x)
    %a, %b = higher_order.while_loop(
      graph(%a: float32[n], %b: float32[n], %step: float32[n], %limit: float32[1]) {
        %most = aten.amax(%b, [0])
        %below = aten.lt(%most, %limit)
        return %below },
      graph(%a: float32[n], %b: float32[n], %step: float32[n], %limit: float32[1]) {
        %scaled = aten.mul(%a, %step)
        %minus = aten.neg(%scaled)
        %again = aten.neg(%minus)
        %sum = aten.add(%again, %b)
        return %b, %sum },
      [%x, %x], [%step, %limit])
    return %a, %b })";

TEST(Emit, LoopsKeepWhatTheyReadAndSwapWhatTheyCarry) {
  for (const std::string range : {"[1, 8]", "[1, inf]"}) {
    Emitted emitted({parsed("size n in " + range + " = 2" + std::string(fibonacci))});
    EXPECT_EQ(emitted.call({vector_of({1}), vector_of({10})}), (std::vector<Numbers>{{8}, {13}}));
    EXPECT_EQ(emitted.call({vector_of({1, 1, 1}), vector_of({0})}), (std::vector<Numbers>{{1, 1, 1}, {1, 1, 1}}));
    EXPECT_EQ(emitted.call({vector_of({1, 1}), vector_of({4})}), (std::vector<Numbers>{{3, 3}, {5, 5}}));
  }
}

TEST_P(EitherRuntime, ASizeFromABranchThatDidNotRunIsComputedAgain) {
  Emitted emitted({parsed(R"(size n in [1, 8] = 2
    graph(%p: bool[1], %x: float32[n]) {
      %y = higher_order.cond(%p,
        graph(%x: float32[n]) { %r = aten.full([n], (3 - n) % 4, float32) return %r },
        graph(%x: float32[n]) { return %x }, [%x])
      %z = aten.full([1], (3 - n) % 4, float32)
      return %y, %z })")},
                  GetParam());
  EXPECT_EQ(emitted.call({vector_of({1}, DType::boolean), vector_of({7})}), (std::vector<Numbers>{{2}, {2}}));
  EXPECT_EQ(emitted.call({vector_of({0}, DType::boolean), vector_of(Numbers(6, 7))}),
            (std::vector<Numbers>{Numbers(6, 7), {1}}));
}

TEST(Emit, TheSignatureHoldsRangesRelationsAndGuards) {
  LoweredMethod lowered = parsed(R"(size n in [2, 5] = 2
    graph(%odd: float32[2*n + 1], %next: float32[n + 1]) { %r = aten.arange(n) return %r })");
  const ir::Dim n = lowered.method.graph->outputs()[0].dim(0);
  lowered.method.guards = {{ir::Dim(1) - is_equal(n, 4), "n != 4"}};
  Emitted emitted({lowered});
  const auto sized = [](size_t odd, size_t next) {
    return std::vector{vector_of(Numbers(odd)), vector_of(Numbers(next))};
  };
  EXPECT_EQ(emitted.call(sized(7, 4))[0], (Numbers{0, 1, 2}));
  EXPECT_EQ(emitted.refusal(sized(13, 4)), "input 'odd': dimension 0: 2*n + 1 must be in the range [5, 11], found 13");
  EXPECT_EQ(emitted.refusal(sized(8, 4)), "input 'odd': dimension 0: expected 2*n + 1 = 7, found 8");
  EXPECT_EQ(emitted.refusal(sized(7, 5)), "input 'next': dimension 0: expected n + 1 = 4, found 5");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "where n != 4", emitted.refusal(sized(9, 5)));
}

TEST(Emit, AFailedCheckStopsTheCall) {
  Emitted emitted({parsed(R"(graph(%p: bool[1]) { taper.check(%p, "p must hold") return %p })")});
  EXPECT_EQ(emitted.call({vector_of({1}, DType::boolean)})[0], Numbers{1});
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "p must hold", emitted.refusal({vector_of({0}, DType::boolean)}));
}

}  // namespace
}  // namespace taper::emit
