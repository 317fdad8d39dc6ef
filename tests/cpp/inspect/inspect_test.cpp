// Plants faults in passes and in kernels, and checks that the inspector names the node of each.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "taper/compiler/blame.h"
#include "taper/import/import.h"
#include "taper/inspect/dump.h"
#include "taper/ir/text/parse.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/attention.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/normalization.h"
#include "taper/ops/core/pooling.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"
#include "taper/passes/rewrite.h"
#include "taper/support/error.h"

namespace taper::inspect {
namespace {

using namespace ops;  // NOLINT(google-build-using-namespace)
using ir::Node;
using Passes = std::vector<passes::Pass>;

/// An archive of make_networks.py.
struct Network {
  explicit Network(const std::string& name)
      : archive(fmt::format("{}/{}.pt2", TAPER_NETWORKS, name)),
        source(import::import_archives({&archive, 1}, {}).front().method),
        calls{archive.sample_inputs().tensors} {}

  SharedBytes compile(const Options& options, const Passes& faults = {}) const {
    const compiler::MethodSource sources[] = {{.path = archive.path()}};
    MemorySink sink;
    compiler::compile(sources, options, sink, faults);
    return sink.contents();
  }

  pt2::Archive archive;
  ir::Method source;
  Calls calls;
};

/// A program, loaded as `taper compare` loads it.
struct Loaded {
  explicit Loaded(const SharedBytes& file)
      : compiled(read_compiled(file, {})), fused(file, "test"), unfused(file, "test", {.fuses = false}) {}

  Compiled compiled;
  session::Session fused, unfused;
  std::unique_ptr<Subject> shipped = program_subject(fused, compiled), probed = program_subject(unfused, compiled);
};

Comparison compare_program(const Network& network, const SharedBytes& file) {
  Loaded loaded(file);
  return compare({network.source, loaded.compiled.debug, network.calls}, *loaded.shipped, *loaded.probed);
}

std::string culprit_of(const Comparison& comparison) {
  return comparison.first_divergence() != nullptr ? comparison.first_divergence()->source.name : "none";
}

struct PassFault {
  std::string what, network, node;
  std::function<Value(const Node&)> mistake;

  /// Rewrites, once, the node that computes the source node's output.
  passes::Pass pass() const {
    const passes::Pattern pattern = [*this, done = false](const Node& root) mutable {
      const auto origins = root.result().origins();
      if (done || origins.empty() || origins.front().node->name != node) return Values();
      done = true;
      return Values{mistake(root)};
    };
    return passes::pattern_pass("planted", what, {pattern});
  }
};

Value first_input(const Node& node) { return node.inputs().front(); }

/// The same operator with other arguments.
template <class Args, class Change>
std::function<Value(const Node&)> with(const Op<Args>& op, Change change) {
  return [&op, change](const Node& node) {
    Args args = node.as(op).value();
    change(args);
    return op(args);
  };
}

std::vector<PassFault> pass_faults() {
  const auto padded_at_the_front = [](Convolution& c) {
    c.input = pad({c.input, {0, 0, 2, 2}, {0, 0, 0, 0}, 0});
    c.padding = {0, 0};
  };
  // clang-format off
  return {
      {"a dropped relu", "convnet", "relu", first_input},
      {"a dropped relu6", "convnet", "hardtanh", first_input},
      {"relu for hardswish", "convnet", "hardswish", [](const Node& n) { return relu({first_input(n)}); }},
      {"hardsigmoid for sigmoid", "convnet", "sigmoid", [](const Node& n) { return hardsigmoid({first_input(n)}); }},
      {"a wrong slope", "convnet", "leaky_relu", with(leaky_relu, [](LeakyRelu& a) { a.slope = 0.01; })},
      {"a badly folded norm", "convnet", "batch_norm", with(convolution, [](Convolution& c) { c.weight = c.weight * 1.05; })},
      {"a dropped bias", "convnet", "conv2d_1", with(convolution, [](Convolution& c) { c.bias.reset(); })},
      {"a one-sided pad", "convnet", "conv2d_2", with(convolution, padded_at_the_front)},
      {"swapped channels", "convnet", "conv2d_3", with(convolution, [](Convolution& c) { c.weight = transpose(c.weight, 0, 1); })},
      {"a mirrored filter", "convnet", "conv2d_5", with(convolution, [](Convolution& c) { c.weight = transpose(c.weight, 2, 3); })},
      {"a pad on the wrong side", "convnet", "pad", with(pad, [](Pad& p) { std::swap(p.before, p.after); })},
      {"a pad that is not counted", "convnet", "avg_pool2d", with(avg_pool2d, [](AvgPool& p) { p.count_include_pad = false; })},
      {"a smaller window", "convnet", "max_pool2d", with(max_pool2d, [](MaxPool& p) { p.kernel = {2, 2}, p.padding = {0, 0}; })},
      {"a dropped residual", "convnet", "add", [](const Node& n) { return n.inputs()[1]; }},
      {"a transposed weight", "decoder", "linear_1", with(linear, [](Linear& l) { l.weight = transpose(l.weight, 0, 1); })},
      {"a scale off by 2%", "decoder", "linear_5", with(linear, [](Linear& l) { l.weight = l.weight * 1.02; })},
      {"a wrong epsilon", "decoder", "layer_norm", with(layer_norm, [](LayerNorm& n) { n.eps = 1e-1; })},
      {"a norm over two axes", "decoder", "rms_norm", with(rms_norm, [](RmsNorm& n) { n.axes = 2, n.weight.reset(); })},
      {"a dropped causal mask", "decoder", "scaled_dot_product_attention", with(attention, [](Attention& a) { a.causal = false; })},
      {"unscaled scores", "decoder", "scaled_dot_product_attention", with(attention, [](Attention& a) { a.scale = 1; })},
      {"silu for gelu", "decoder", "gelu", [](const Node& n) { return silu({first_input(n)}); }},
      {"a subtracted residual", "decoder", "add_1", [](const Node& n) { return n.inputs()[0] - n.inputs()[1]; }},
  };
  // clang-format on
}

TEST(Gap, SeesTheLastBitOfAnInteger) {
  const auto of = [](int64_t number) { return HostTensor::from_values<int64_t>(DType::i64, {}, {&number, 1}); };
  EXPECT_EQ(inspect::Gap(of(INT64_MAX), of(INT64_MAX - 1)).max_abs(), 1);
  EXPECT_EQ(inspect::Gap(of(-2), of(3)).max_abs(), 5);
}

TEST(Inspector, FindsNoFaultInUnchangedNetworks) {
  for (const char* name : {"convnet", "decoder"}) {
    const Network network(name);
    for (const char* target : {"cpu", "portable", "xnnpack"}) {
      const Comparison comparison = compare_program(network, network.compile({.target = target}));
      EXPECT_EQ(culprit_of(comparison), "none") << name << " on " << target;
      EXPECT_EQ(comparison.probing_effect, "");
      ASSERT_FALSE(comparison.rows.empty());
      for (const Comparison::Row& row : comparison.rows) EXPECT_GT(row.accumulated.snr_db(), 100) << row.source.name;
    }
  }
}

TEST(Inspector, NamesTheNodeAndThePassOfEachFaultyRewrite) {
  for (const PassFault& fault : pass_faults()) {
    SCOPED_TRACE(fault.what);
    const Network network(fault.network);
    for (const char* target : {"cpu", "portable"}) {
      const Comparison comparison =
          compare_program(network, network.compile({.target = target, .no_verify = true}, {fault.pass()}));
      EXPECT_EQ(culprit_of(comparison), fault.node) << target;
    }
    const compiler::Blame blame = compiler::blame(network.source, network.archive, network.calls, {}, {fault.pass()});
    EXPECT_EQ(blame.rewrite.pass, "planted");
  }
}

TEST(Inspector, CompilingRefusesEachFaultyProgram) {
  for (const PassFault& fault : pass_faults()) {
    try {
      Network(fault.network).compile({}, {fault.pass()});
      ADD_FAILURE() << "it compiled with " << fault.what;
    } catch (const MismatchError& error) {
      const std::string message = error.what();
      EXPECT_NE(message.find("of node " + fault.node + " ("), std::string::npos) << message;
      EXPECT_NE(message.find(".py:"), std::string::npos) << message;
    }
  }
}

TEST(Inspector, TellsAFaultFromQuantizationNoise) {
  const Network network("convnet");
  Options options{.no_verify = true};
  options.quantize = "int8";
  const Comparison sound = compare_program(network, network.compile(options));
  EXPECT_EQ(culprit_of(sound), "none");
  EXPECT_LT(sound.rows.back().accumulated.snr_db(), 70);
  const PassFault fault{"a mirrored filter", "convnet", "conv2d_5",
                        with(convolution, [](Convolution& c) { c.weight = transpose(c.weight, 2, 3); })};
  EXPECT_EQ(culprit_of(compare_program(network, network.compile(options, {fault.pass()}))), fault.node);
}

TEST(Inspector, TheReproducerParsesAndHoldsOnlyTheRewrite) {
  const PassFault fault{"silu for gelu", "decoder", "gelu", [](const Node& n) { return silu({first_input(n)}); }};
  const Network network(fault.network);
  const std::string text =
      compiler::blame(network.source, network.archive, network.calls, {}, {fault.pass()}).reproducer;
  const size_t split = text.find("# after");
  ASSERT_NE(split, std::string::npos);
  const ir::Subgraph before = ir::parse(text.substr(0, split), find_core_operator).graph,
                     after = ir::parse(text.substr(split), find_core_operator).graph;
  ASSERT_EQ(before->size(), 1U);
  ASSERT_EQ(after->size(), 1U);
  EXPECT_TRUE((*before->begin()).is(gelu));
  EXPECT_TRUE((*after->begin()).is(silu));
}

using Damage = void (*)(std::span<float> result);

/// A program in which the kernel that computes one source node's output goes wrong. What follows reads its result.
class FaultyKernel final : public Subject {
 public:
  FaultyKernel(Subject& program, const MethodDebug& debug, const std::string& node, Damage damage)
      : program_(program), damage_(damage) {
    for (const auto& [id, value] : debug.values) {
      if (!value.origins.empty() && debug.sources[value.origins.front().node].node.name == node) ids_.push_back(id);
    }
  }

  void restart() override { program_.restart(); }

  session::Results call(std::span<const HostTensor> inputs, const Probe& probe) override {
    bool done = false;
    return program_.call(inputs, [&](uint32_t id, const StridedView& view) {
      if (std::count(ids_.begin(), ids_.end(), id) > 0 && !std::exchange(done, true))
        damage_({static_cast<float*>(const_cast<void*>(view.data)), static_cast<size_t>(view.shape.numel())});
      if (probe) probe(id, view);
    });
  }

 private:
  Subject& program_;
  Damage damage_;
  std::vector<uint32_t> ids_;
};

void skip_the_tail(std::span<float> result) { std::fill(result.end() - 3, result.end(), 0.0F); }
void shift_by_one(std::span<float> result) { std::rotate(result.begin(), result.begin() + 1, result.end()); }
void leave_a_nan(std::span<float> result) { result[5] = NAN; }
void divide_by_one_less(std::span<float> result) {
  for (float& element : result) element *= 64.0F / 63;
}
void compute_in_bfloat16(std::span<float> result) {
  for (float& element : result) element = static_cast<float>(BFloat16(element));
}

TEST(Inspector, NamesTheNodeOfEachFaultyKernel) {
  const std::tuple<const char*, const char*, Damage> faults[] = {
      {"convnet", "max_pool2d", shift_by_one}, {"convnet", "adaptive_avg_pool2d", divide_by_one_less},
      {"convnet", "hardswish", leave_a_nan},   {"decoder", "layer_norm", compute_in_bfloat16},
      {"decoder", "linear_2", skip_the_tail},  {"decoder", "softmax", divide_by_one_less},
  };
  for (const auto& [name, node, damage] : faults) {
    const Network network(name);
    for (const char* target : {"cpu", "portable"}) {
      Loaded loaded(network.compile({.target = target}));
      FaultyKernel faulty(*loaded.shipped, loaded.compiled.debug, node, damage);
      const Comparison comparison = compare({network.source, loaded.compiled.debug, network.calls}, faulty);
      EXPECT_EQ(culprit_of(comparison), node) << target;
      EXPECT_EQ(
          std::count_if(comparison.rows.begin(), comparison.rows.end(), [](const auto& row) { return row.diverges; }),
          1)
          << node << " on " << target;
    }
  }
}

TEST(Inspector, FindsAFaultThatProbingSwitchesOff) {
  const Network network("convnet");
  Loaded loaded(network.compile({}));
  FaultyKernel faulty_fusion(*loaded.shipped, loaded.compiled.debug, "hardswish", shift_by_one);
  const Comparison comparison =
      compare({network.source, loaded.compiled.debug, network.calls}, faulty_fusion, *loaded.probed);
  EXPECT_EQ(culprit_of(comparison), "hardswish");
  EXPECT_NE(comparison.probing_effect, "");
}

TEST(Inspector, ADumpThatLacksPositionsPairsByTypeOrNotAtAll) {
  Compiled compiled;
  compiled.method.instructions = {{"op", false, 7}};
  compiled.debug.nodes[7] = {.results = {1, 2, 3}};
  compiled.debug.values = {{1, {"float32[2]"}}, {2, {"float32[2]"}}, {3, {"int64[2]"}}};
  Trace trace;
  trace.values = {{0, std::nullopt, {HostTensor::allocate(DType::i64, {2}), HostTensor::allocate(DType::f32, {2})}}};
  const std::unique_ptr<Subject> dump = trace_subject({trace}, compiled);
  std::vector<uint32_t> shown;
  dump->call({}, [&](uint32_t id, const StridedView&) { shown.push_back(id); });
  EXPECT_EQ(shown, std::vector<uint32_t>{3});
  EXPECT_EQ(dump->ambiguous_values(), (std::vector<uint32_t>{1, 2}));
}

TEST(Inspector, DamagedDebugDataIsRefusedOrSound) {
  const MethodDebug debug = read_compiled(Network("decoder").compile({}), {}).debug;
  const HostTensor data = encode_debug_data({&debug, 1});
  size_t refusals = 0;
  for (int64_t place = 0; place < data.numel(); place += 7) {
    HostTensor damaged = HostTensor::copy_of(data.view());
    damaged.mutable_data<uint8_t>()[place] ^= 0x84;
    try {
      for (const MethodDebug& method : decode_debug_data(damaged.bytes())) {
        for (const auto& [id, node] : method.nodes) {
          for (const uint32_t source : node.covers) ASSERT_LT(source, method.sources.size());
        }
      }
    } catch (const Error&) {
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 0U);
}

}  // namespace
}  // namespace taper::inspect
