#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include "runtime/fixtures.h"
#include "taper/session/describe.h"
#include "taper/session/session.h"

namespace taper::runtime::testing {
namespace {

using draft::Dynamism;
using draft::Slot;

/// x + [10, 20]
TestPlan add_constant() {
  TestPlan plan;
  const Slot x = plan.input(2);
  const Slot constant = plan.constant(floats({10, 20}));
  plan.outputs = {plan.sum(x, constant, plan.planned(2))};
  return plan;
}

/// Adds its input to a buffer that starts as [1, 2], `rounds` times, and returns the buffer.
TestPlan accumulate(int64_t rounds) {
  TestPlan plan;
  const Slot x = plan.view(plan.input(2));
  const Slot total = plan.state({1, 2});
  const Slot count = plan.add(int64_t{0});
  const Slot done = plan.add(false);
  const auto top = static_cast<int32_t>(plan.instructions.size());
  plan.sum(total, x, total);
  plan.call("executorch_prim::add.Scalar", {count, plan.add(int64_t{1}), count});
  plan.call("executorch_prim::eq.Scalar", {count, plan.add(rounds), done});
  plan.instructions.emplace_back(draft::JumpUnless{done, top});
  plan.instructions.emplace_back(draft::Move{plan.add(int64_t{0}), count});
  plan.outputs = {total};
  return plan;
}

/// Doubles an input of any size `steps` times.
TestPlan unbounded_chain(int steps) {
  TestPlan plan;
  Slot last = plan.input(2, Dynamism::unbounded);
  for (int step = 0; step < steps; ++step) {
    const Slot next = plan.sum(last, last, plan.unplanned(2, Dynamism::unbounded));
    plan.instructions.emplace_back(draft::Free{std::exchange(last, next)});
  }
  plan.outputs = {last};
  return plan;
}

/// A stand-in back end, whose one output is the named data that its blob names.
class Lookup final : public DelegateLoader, Delegate {
 public:
  std::string_view id() const override { return "Lookup"; }
  Result<Delegate*> load(const DelegateSource& source, Allocator& /*allocator*/) override {
    const std::optional<Bytes> bytes = source.named_data.find(text_of(source.blob));
    TAPER_CHECK(bytes, invalid_program, "no such weight");
    found = *bytes;
    shape = source.args[0]->tensor().shape();
    ++loaded;
    return static_cast<Delegate*>(this);
  }
  void unload(Delegate* /*delegate*/) override { --loaded; }
  Status run(EValue::List args, Tracer* /*tracer*/) override {
    TAPER_TRY(args[0]->tensor().resize(shape));
    std::memcpy(args[0]->tensor().data(), found.data(), found.size());
    return {};
  }

  Bytes found;
  Shape shape;
  int loaded = 0;
};

Slot call_lookup(TestPlan& plan, std::string_view key, int64_t size) {
  const Slot out = plan.planned(size);
  plan.instructions.emplace_back(draft::DelegateCall{static_cast<int32_t>(plan.delegates.size()), {out}});
  plan.delegates.push_back({"Lookup", SharedBytes::copy_of(bytes_of(key))});
  return out;
}

TEST(Runtime, CallsAllocateNothing) {
  TestPlan plan = accumulate(3);
  const Slot values = plan.planned(2);
  const Slot indices = plan.planned(4);
  plan.tensor(indices).dtype = DType::i64;
  plan.tensor(indices).shape = {2};
  const Slot yes = plan.add(true);
  plan.call("aten::topk.values",
            {plan.outputs[0], plan.add(int64_t{2}), plan.add(int64_t{0}), yes, yes, values, indices});
  plan.outputs = {values};
  ASSERT_NE(kernels::find_kernel(kernels::all_kernels(), "aten::topk.values")->scratch_bytes, nullptr);

  Loaded loaded(plan);
  const int at_load = loaded.allocator.requests;
  EXPECT_EQ(loaded.call({{1, 10}}), (Floats{32, 4}));
  EXPECT_EQ(loaded.call({{1, 10}}), (Floats{62, 7}));
  EXPECT_EQ(loaded.allocator.requests, at_load);
}

TEST(Runtime, UnboundedTensorsAllocateOnlyToGrowAndShareTheirMemory) {
  Loaded loaded(unbounded_chain(10));
  const size_t at_load = loaded.allocator.requested_bytes;
  EXPECT_EQ(loaded.call({Floats(1000, 1)}), Floats(1000, 1024));
  EXPECT_LT(loaded.allocator.requested_bytes - at_load, 3 * 4000);
  loaded.call({Floats(1000, 1)});  // The output still holds a block when this call starts.

  const int settled = loaded.allocator.requests;
  for (size_t size : {1000, 3, 0, 999, 1000}) EXPECT_EQ(loaded.call({Floats(size, 2)}), Floats(size, 2048));
  EXPECT_EQ(loaded.allocator.requests, settled);
}

TEST(Runtime, OutgrownBlocksAreGivenBack) {
  Loaded loaded(unbounded_chain(4));
  const int at_load = loaded.allocator.held;
  for (size_t size = 1; size < 500; ++size) loaded.call({Floats(size, 1)});
  EXPECT_LT(loaded.allocator.held - at_load, 10);
  EXPECT_REFUSED(loaded.call({Floats(1 << 20, 1)}), "no memory");
  EXPECT_EQ(loaded.call({{1}}), Floats{16});
}

TEST(Runtime, MethodsShareStateUntilItIsReset) {
  TestPlan once = accumulate(1);
  TestPlan twice = accumulate(2);
  twice.name = "twice";
  Loaded loaded(file_of({{once, twice}}));
  EXPECT_EQ(loaded.call({{1, 1}}), (Floats{2, 3}));
  EXPECT_EQ(loaded.call({{10, 10}}, "twice"), (Floats{22, 23}));
  loaded.program.reset_state();
  EXPECT_EQ(loaded.call({{1, 1}}, "twice"), (Floats{3, 4}));
}

TEST(Runtime, AnEndlessLoopIsAnError) {
  Loaded loaded(accumulate(-1));
  EXPECT_REFUSED(loaded.call({{1, 1}}), "limit of 100 iterations");
}

TEST(Runtime, AFailedCallLeavesNoCounterHalfWay) {
  TestPlan plan = accumulate(2);
  plan.tensor(plan.inputs[0]) = {DType::f32, {3}, Dynamism::bounded};
  // The count now goes up before the addition that fails.
  std::swap(plan.instructions[1], plan.instructions[2]);
  Loaded loaded(plan);
  EXPECT_REFUSED(loaded.call({{1, 1, 1}}), "instruction 2 (aten::add.out)");
  EXPECT_EQ(loaded.call({{1, 1}}), (Floats{3, 4}));
}

TEST(Runtime, ConstantsAndInputsCannotBeWritten) {
  for (const bool through_view : {false, true}) {
    for (const bool to_input : {false, true}) {
      TestPlan plan;
      const Slot x = plan.input(2);
      const Slot target = to_input ? x : plan.constant(floats({1, 2}));
      plan.sum(x, x, through_view ? plan.view(target) : target);
      EXPECT_REFUSED(Loaded(plan).call({{1, 1}}), "would overwrite a constant or an input");
    }
  }
}

TEST(Runtime, WrongInputsSayWhatWasExpected) {
  Loaded fixed(add_constant());
  EXPECT_REFUSED(fixed.call({}), "expected 1 inputs, found 0");
  EXPECT_REFUSED(fixed.call({{1, 2, 3}}), "input 0: expected the shape [2], found [3]");

  TestPlan plan = add_constant();
  plan.tensor(plan.inputs[0]).dynamism = Dynamism::bounded;
  EXPECT_REFUSED(Loaded(plan).call({{1, 2, 3}}), "dimension 0 must be at most 2, found 3");
  plan.tensor(plan.inputs[0]).dtype = DType::i32;
  EXPECT_REFUSED(Loaded(plan).call({{1, 2}}), "expected int32, found float32");
}

TEST(Runtime, EverythingMissingIsNamedAtLoad) {
  TestPlan plan;
  plan.call("custom::first.out", {});
  plan.call("custom::second", {});
  call_lookup(plan, "w", 1);
  EXPECT_REFUSED(Loaded{plan}, "back end Lookup, operator custom::first.out, operator custom::second");
}

TEST(Runtime, WhatPointsOutsideIsRefusedAtLoad) {
  const auto damaged = [](void (*damage)(TestPlan&)) {
    TestPlan plan = add_constant();
    damage(plan);
    return refusal([&] { Loaded{plan}; });
  };
  const std::pair<void (*)(TestPlan&), const char*> cases[] = {
      {[](TestPlan& p) { p.outputs = {99}; }, "value 99 does not exist"},
      {[](TestPlan& p) { p.add(draft::IntList{{-1}}); }, "value -1 does not exist"},
      {[](TestPlan& p) {
         p.instructions.emplace_back(draft::JumpUnless{0, 3});
       },
       "the jump to 3 leaves the method"},
      {[](TestPlan& p) { p.instructions.emplace_back(draft::DelegateCall{}); }, "delegate 0 does not exist"},
      {[](TestPlan& p) { p.tensor(p.outputs[0]).allocation->offset = 4; }, "outside the 8 planned bytes"},
      {[](TestPlan& p) { p.tensor(p.outputs[0]).allocation->memory_id = 0; }, "planned memory 0 does not exist"},
      {[](TestPlan& p) { p.tensor(p.planned(1)).allocation->offset = 2; }, "offset 2 is not aligned"},
      {[](TestPlan& p) { p.tensor(1).shape = {3}; }, "needs 12 bytes"},
      {[](TestPlan& p) { p.tensor(1).shape = {-1}; }, "no tensor can have the shape [-1]"},
      {[](TestPlan& p) { p.inputs = {1}; }, "input 0 is a constant"},
      {[](TestPlan& p) { p.memory_sizes[1] = int64_t{1} << 40; }, "no memory"},
      {[](TestPlan& p) { p.signature.emplace(); }, "the signature does not match"},
  };
  for (const auto& [damage, message] : cases) EXPECT_PRED_FORMAT2(::testing::IsSubstring, message, damaged(damage));
}

/// The sanitized build is what sees a stray access.
TEST(Runtime, NoDamagedByteOrCutCausesASignal) {
  using Term = draft::Signature::Term;
  TestPlan plan = accumulate(2);
  plan.signature = {{{"x", {{"s0", 2, 4, 2, 1}}}}, {{}}, {{Term::Kind::input}, {Term::Kind::maximum}}, {{1, "s0"}}};
  const Slot grown = plan.sum(plan.outputs[0], plan.constant(floats({5})), plan.unplanned(2, Dynamism::unbounded));
  plan.outputs = {plan.sum(plan.view(grown), grown, plan.planned(2))};
  plan.instructions.emplace_back(draft::Free{grown});
  const SharedBytes file = file_of({{plan}});
  ASSERT_EQ(Loaded(file).call({{1, 1}}), (Floats{16, 18}));

  const auto survives = [](const std::vector<std::byte>& bytes) {
    const SharedBytes copy = SharedBytes::copy_of(bytes);
    refusal([&] { session::describe(copy.bytes, /*detailed=*/true); });
    return refusal([&] {
             Loaded loaded(copy);
             for (int call = 0; call < 2; ++call) loaded.call({{1, 1}});
           }) == "it was accepted";
  };
  size_t accepted = 0;
  for (size_t at = 0; at < file.bytes.size(); ++at) {
    std::vector<std::byte> bytes(file.bytes.begin(), file.bytes.end());
    for (const uint8_t flip : {0x01, 0x04, 0xff}) {
      bytes[at] = file.bytes[at] ^ std::byte{flip};
      accepted += survives(bytes) ? 1 : 0;
    }
    EXPECT_FALSE(survives({file.bytes.begin(), file.bytes.begin() + at})) << "cut at " << at;
  }
  // Padding and weights may change; indices and offsets may not.
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, 2 * file.bytes.size());
}

TEST(Runtime, DelegatesAreUnloadedAfterSuccessAndAfterFailure) {
  Lookup lookup;
  DelegateLoader* const loaders[] = {&lookup};
  TestPlan plan;
  plan.outputs = {call_lookup(plan, "w", 2)};
  const draft::NamedData weight{"w", SharedBytes::of(floats({3, 4}))};
  EXPECT_EQ(Loaded(file_of({{plan}, {weight}}), loaders).call({}), (Floats{3, 4}));
  EXPECT_EQ(lookup.loaded, 0);

  call_lookup(plan, "absent", 2);
  EXPECT_REFUSED(Loaded(file_of({{plan}, {weight}}), loaders), "instruction 1: Lookup: no such weight");
  EXPECT_EQ(lookup.loaded, 0);
}

TEST(Runtime, ChannelsLastTensorsAreRowMajorToAllButADelegate) {
  const HostTensor stored = floats({1, 10, 2, 20, 3, 30});
  TestPlan plan;
  const Slot constant = plan.constant(stored.reshaped({1, 2, 1, 3}));
  const Slot delegated = call_lookup(plan, "w", 6);
  const Slot out = plan.planned(6);
  plan.tensor(delegated).shape = plan.tensor(out).shape = {1, 2, 1, 3};
  plan.outputs = {plan.sum(constant, delegated, out)};

  // Taper writes only row-major tensors, so each dim order is changed in the file.
  std::string file(file_of({{plan}, {{"w", SharedBytes::of(stored)}}}).text());
  const std::string row_major("\4\0\0\0\0\1\2\3", 8);
  for (size_t at = file.find(row_major); at != std::string::npos; at = file.find(row_major)) {
    file.replace(at + 5, 3, "\2\3\1");
  }
  Lookup lookup;
  DelegateLoader* const loaders[] = {&lookup};
  EXPECT_EQ(Loaded(SharedBytes::copy_of(bytes_of(file)), loaders).call({}), (Floats{2, 4, 6, 20, 40, 60}));
  EXPECT_EQ(lookup.shape, (Shape{1, 1, 3, 2}));
}

TEST(Runtime, ATracerSeesEachInstructionThatRuns) {
  struct Recorder final : Tracer {
    void begin_instruction(uint32_t index) override { text += "(" + std::to_string(index); }
    void end_instruction(uint32_t /*index*/, EValue::List args) override {
      text += ":" + std::to_string(args.size()) + ")";
    }
    void begin_step() override {}
    void end_step(const DelegateStep& /*step*/) override {}
    bool wants_values() const override { return false; }
    void value(uint32_t /*debug_id*/, const StridedView& /*view*/) override {}
    std::string text;
  } recorder;
  Loaded(accumulate(2)).call({{1, 1}}, "forward", &recorder);
  EXPECT_EQ(recorder.text, "(0:3)(1:5)(2:3)(3:3)(4:1)(1:5)(2:3)(3:3)(4:1)(5:2)");
}

TEST(Writer, StoresAWeightOnceWhateverItsRoles) {
  const HostTensor weight = floats(Floats(1000, 7));
  TestPlan first;
  first.outputs = {first.sum(first.constant(weight), call_lookup(first, "w", 1000), first.planned(1000))};
  TestPlan second = first;
  second.name = "second";
  const SharedBytes file = file_of({{first, second}, {{"w", SharedBytes::of(weight)}, {"w", SharedBytes::of(weight)}}});
  EXPECT_LT(file.bytes.size(), 2 * weight.bytes().size());

  Lookup lookup;
  DelegateLoader* const loaders[] = {&lookup};
  EXPECT_EQ(Loaded(file, loaders).call({}, "second"), Floats(1000, 14));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(lookup.found.data()) % buffer_alignment, 0);
}

TEST(Writer, LetsGoOfEachWeightOnceItIsWritten) {
  struct Watched final : HostTensor::Storage {
    void done_with(Bytes bytes) const override { dropped += bytes.size(); }
    mutable size_t dropped = 0;
  };
  const auto storage = std::make_shared<Watched>();
  const Floats elements(100);
  TestPlan plan;
  plan.constant(HostTensor(DType::f32, {100}, elements.data(), storage));
  file_of({{plan}});
  EXPECT_EQ(storage->dropped, 400);
}

TEST(Writer, GivesTheSameBytesWhereverTheWeightsLie) {
  EXPECT_EQ(file_of({{accumulate(2), add_constant()}}).text(), file_of({{accumulate(2), add_constant()}}).text());
}

TEST(Session, PassesFixedInputsItselfAndReturnsNumbersAsTensors) {
  TestPlan plan = add_constant();
  plan.inputs.insert(plan.inputs.begin(), plan.add(int64_t{5}));
  plan.outputs.insert(plan.outputs.end(), {plan.inputs[0], plan.add(-0.0), plan.add(std::monostate())});
  session::Session session(file_of({{plan}}), "test.pte");
  ASSERT_EQ(session.method().inputs.size(), 1);

  const session::Results first = session.call({{floats({1, 2})}});
  session.call({{floats({3, 4})}});
  EXPECT_EQ(floats_in(first.outputs[0].view()), (Floats{11, 22}));
  EXPECT_EQ(first.outputs[1].at<int64_t>(0), 5);
  EXPECT_TRUE(std::signbit(first.outputs[2].at(0)));
  EXPECT_EQ(first.outputs[3].numel(), 0);
  EXPECT_REFUSED(session.call({}), "expected 1 input (input_1: float32[2]), found 0");
  EXPECT_REFUSED(session.call({}, "other"), "no method 'other'; it has forward");
}

TEST(Session, RefusesMethodsThatCannotBeToldApart) {
  TestPlan other = add_constant();
  EXPECT_REFUSED(session::Session(file_of({{add_constant(), other}}), "test.pte"), "no name of its own");
  other.name = "";
  EXPECT_REFUSED(session::Session(file_of({{add_constant(), other}}), "test.pte"), "no name of its own");
}

TEST(Session, RefusesAFileThatUsesItsContentsOverAndOver) {
  TestPlan plan = add_constant();
  plan.delegates.assign(1000, {"TaperCpuBackend", SharedBytes::of(floats(Floats(25'000)))});
  const SharedBytes file = file_of({{plan}});
  ASSERT_LT(file.bytes.size(), 200'000);
  EXPECT_REFUSED(session::Session(file, "test.pte"), "more than 256 times over");
  EXPECT_REFUSED(session::describe(file.bytes), "more than 256 times over");
}

}  // namespace
}  // namespace taper::runtime::testing
