#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "compiler/graphs.h"
#include "expect_error.h"
#include "taper/inspect/gap/gap.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/quantization.h"
#include "taper/quantize/histogram.h"
#include "taper/quantize/quantizer.h"
#include "taper/quantize/sensitivity.h"
#include "taper/quantize/weights.h"
#include "taper/reference/interpreter.h"
#include "taper/support/text.h"

namespace taper::testing {
namespace {

using inspect::Gap;
using quantize::Constraints;
using quantize::Histogram;
using quantize::Interval;
using quantize::Rule;

constexpr quantize::Integers int8{DType::i8, -128, 127, false};

std::vector<float> normal_values(size_t count, float mean = 0) {
  std::mt19937 random(count);
  std::vector<float> values(count);
  for (float& value : values) value = std::normal_distribution<float>(mean)(random);
  return values;
}

HostTensor floats(const Shape& shape, const std::vector<float>& values) {
  return HostTensor::from_values<float>(DType::f32, shape, values);
}

/// `body` sees %x, float32[64, 4], and the weight %w, [4, 4]. It is calibrated on one sample.
struct Quantized {
  explicit Quantized(const std::string& body, const Constraints& constraints = {},
                     const Options& options = {.quantize = "int8"}, float input_mean = 0)
      : method(parse(fmt::format("graph(%x: float32[64, 4]) {{ %w: float32[4, 4] = constant [{}] {} }}",
                                 join(normal_values(16)), body))),
        original(method.graph),
        input(floats({64, 4}, normal_values(256, input_mean))),
        summary(quantize::quantize(method, *quantize::read_settings(options, constraints), {{input}})) {}

  std::string operators() const { return abbreviated(operators_of(*method.graph)); }
  double snr_db() const { return summary.outputs.front().snr_db; }
  const ir::Node& first(const ir::Operator& op) const {
    const ir::Node* node = method.graph->exit().next();
    while (!node->is(op) && node != &method.graph->exit()) node = node->next();
    return *node;
  }

  ir::Method method;
  ir::Subgraph original;
  HostTensor input;
  quantize::Summary summary;
};

ops::PerTensor grid_of(ir::Value dequantized) {
  return ir::produced_by(dequantized, ops::dequantize_per_tensor).value();
}
ops::PerTensor result_grid(const ir::Node& node) {
  return node.result().uses().front().node->as(ops::quantize_per_tensor).value();
}

TEST(Gap, SumsPairsAndCountsWhatIsNotFinite) {
  Gap gap(floats({2}, {3, NAN}), floats({2}, {3, NAN}));
  gap.add(floats({3}, {4, INFINITY, 1}), floats({3}, {3.5, -INFINITY, NAN}).converted(DType::f64));
  EXPECT_EQ(gap.count(), 2);
  EXPECT_EQ(gap.max_abs(), 0.5);
  EXPECT_EQ(gap.peak(), 4);
  EXPECT_EQ(gap.mse(), 0.125);
  EXPECT_DOUBLE_EQ(gap.snr_db(), 20);
  EXPECT_DOUBLE_EQ(gap.cosine(), 23 / (5 * std::sqrt(21.25)));
  EXPECT_EQ(gap.in_actual().nan, 2);
  EXPECT_EQ(gap.in_actual().infinite, 1);
  EXPECT_EQ(gap.non_finite_mismatches(), 2);
  EXPECT_TRUE(fails_with("shape [1]", [&] { gap.add(floats({2}, {0, 0}), floats({1}, {0})); }));
}

TEST(Gap, HasNoNanForZeros) {
  const HostTensor zero = floats({1}, {0});
  EXPECT_EQ(Gap(zero, zero).snr_db(), HUGE_VAL);
  EXPECT_EQ(Gap(zero, zero).cosine(), 1);
  EXPECT_EQ(Gap(zero, floats({1}, {1})).snr_db(), -HUGE_VAL);
  EXPECT_EQ(Gap(zero, floats({1}, {1})).cosine(), 0);
}

TEST(Histogram, FindsTheRangesThatTheoryGivesForNormalValues) {
  Histogram histogram;
  histogram.add(normal_values(1'000'000));
  EXPECT_NEAR(histogram.percentile(99).high, 2.326, 0.02);
  EXPECT_NEAR(histogram.percentile(99).low, -2.326, 0.02);
  EXPECT_EQ(histogram.percentile(100), histogram.extremes());
  // The best uniform quantizer with 256 levels has a step of 0.0308 deviations.
  EXPECT_NEAR(grid_over(histogram.least_error(int8), int8).scale, 0.0308, 0.001);
  EXPECT_NEAR(histogram.least_error({DType::i8, -128, 127, true}).high, 128 * 0.0308, 0.1);
}

TEST(Histogram, IgnoresOrderAndInfinity) {
  const std::vector<float> small = normal_values(1000), large = {-300, 0, INFINITY, 70};
  Histogram forwards, backwards, merged, part;
  forwards.add(small);
  forwards.add(large);
  backwards.add(large);
  backwards.add(small);
  merged.add(large);
  part.add(small);
  merged.add(part);
  EXPECT_EQ(forwards.extremes(), (Interval{-300, 70}));
  EXPECT_EQ(forwards.percentile(99), backwards.percentile(99));
  EXPECT_EQ(forwards.percentile(99), merged.percentile(99));
  EXPECT_FALSE(forwards.has_nan());
}

TEST(Grid, IsValidForAnyConstantTensor) {
  for (const float value : {0.0F, 1e-45F, -1e-30F, 5.0F, -3e38F}) {
    Histogram histogram;
    histogram.add(std::vector(10, value));
    const quantize::Grid grid = grid_over(histogram.least_error(int8), int8);
    EXPECT_TRUE(std::isnormal(static_cast<float>(grid.scale))) << value;
    const double integer = value / grid.scale + static_cast<double>(grid.zero_point);
    EXPECT_TRUE(integer > -129 && integer < 128) << value;
  }
}

TEST(Quantizer, FusesClampsAndStaysInIntegersOnlyBetweenLayers) {
  const Quantized model(R"(
    %a = aten.linear(%x, %w, none)  %b = aten.relu(%a)  %c = aten.tanh(%b)  %d = aten.add(%b, %c)
    %e = aten.linear(%d, %w, none)  %f = aten.sigmoid(%e)  return %f)");
  EXPECT_EQ(model.operators(), "Q DQ W linear relu Q DQ tanh Q DQ add Q DQ W linear Q DQ sigmoid");
  EXPECT_GT(model.snr_db(), 30);
}

TEST(Quantizer, RoundsNoResultThatATargetCanLeaveInFloat) {
  const Quantized model("%a = aten.linear(%x, %w, none)  %b = aten.tanh(%a)  %c = aten.linear(%b, %w, none)  return %c",
                        {.float_results = true});
  EXPECT_EQ(model.operators(), "Q DQ W linear tanh Q DQ W linear");
}

TEST(Quantizer, KeepsProvenance) {
  const Quantized model("%a = aten.linear(%x, %w, none)  %b = aten.relu(%a)  return %b");
  const ir::Node& before = *model.original->exit().previous();
  const ir::Node& after = model.first(ops::relu);
  EXPECT_EQ(after.id(), before.id());
  EXPECT_EQ(after.result().id(), before.result().id());
  for (const ir::Value value : {after.result(), model.method.graph->outputs().front()}) {
    ASSERT_EQ(value.origins().size(), 1U);
    EXPECT_EQ(value.origins().front().node->name, "b");
  }
  for (const ir::Node& node : *model.method.graph)
    EXPECT_EQ(node.covers().size(), node.is(ops::linear) || node.is(ops::relu) ? 1U : 0U);
}

TEST(Quantizer, ObeysSharedAndFixedRanges) {
  Constraints constraints{.integers_only = true};
  constraints.rules.push_back({&ops::sigmoid, Rule::Range::fixed, {0, 1}});
  const Quantized model(R"(
    %a = aten.linear(%x, %w, none)  %s = aten.sigmoid(%a)  %k: float32[1, 4] = constant [20.0]
    %c = aten.cat([%a, %s, %k], 0)  return %c)",
                        constraints);
  const ir::Node& sigmoid = model.first(ops::sigmoid);
  EXPECT_EQ(result_grid(sigmoid).scale, 1.0 / 256);
  EXPECT_EQ(result_grid(sigmoid).zero_point, -128);
  const ir::Node& cat = model.first(ops::cat);
  ASSERT_EQ(cat.inputs().size(), 3U);
  for (const ir::Value part : cat.inputs()) {
    EXPECT_EQ(grid_of(part).scale, result_grid(cat).scale);
    EXPECT_EQ(grid_of(part).zero_point, result_grid(cat).zero_point);
  }
  EXPECT_GT(model.snr_db(), 30);
}

TEST(Quantizer, ObeysSymmetryAndWeightsWithOneScale) {
  const Quantized model("%a = aten.linear(%x, %w, none)  %b = aten.relu(%a)  return %b",
                        {.symmetric_activations = true, .per_channel_linear = false});
  EXPECT_EQ(model.operators(), "Q DQ DQ linear relu Q DQ");
  EXPECT_EQ(result_grid(model.first(ops::relu)).zero_point, 0);
  EXPECT_TRUE(fails_with<UsageError>(
      "it takes int8", [] { quantize::read_settings({.quantize = "int4"}, {.schemes = {quantize::Scheme::int8}}); }));
}

TEST(Quantizer, BiasCorrectionCancelsTheMeanError) {
  const auto snr_db = [](bool corrected) {
    const Options options{.quantize = "int16x8", .no_bias_correction = !corrected};
    return Quantized("%a = aten.linear(%x, %w, none)  return %a", {}, options, 50).snr_db();
  };
  EXPECT_GT(snr_db(true), snr_db(false) + 15);
}

TEST(Quantizer, NoBiasOrSumCanOverflowTheAccumulator) {
  for (const auto& [features, weight, bias] : {std::tuple(4, "1e-9", "1000.0"), {100'000, "1.0", "0.0"}}) {
    const ir::Method method = parse(fmt::format(
        "graph(%x: float32[1, {0}]) {{ %w: float32[1, {0}] = constant [{1}]  %b: float32[1] = constant [{2}]"
        "%y = aten.linear(%x, %w, %b)  return %y }}",
        features, weight, bias));
    const quantize::IntegerLayer layer = integer_layer(*quantize::Layer::of(*method.graph->begin()), {0.01, 0, int8});
    const double sum = layer.bias.at(0) / (0.01 * layer.scales[0]) + 255.0 * features * layer.weight.at(0);
    EXPECT_LT(sum, 0x1p31);
    EXPECT_GT(sum, 0x1p29);
  }
}

TEST(Quantizer, Int4KeepsWeightsThatAreOnItsGrid) {
  const quantize::GroupedWeight weight = quantize::int4_groups(floats({1, 8}, {-4, 3.5, 0.5, -1, 0, 0, 0, 0}), 4);
  EXPECT_NEAR(weight.scales.at(0), 0.5, 0.005);
  EXPECT_GT(weight.scales.at(1), 0);
  const auto* bytes = weight.integers.data<uint8_t>();
  EXPECT_EQ(std::vector(bytes, bytes + 4), (std::vector<uint8_t>{0x0f, 0x96, 0x88, 0x88}));
  EXPECT_TRUE(fails_with("NaN", [] { quantize::int4_groups(floats({1, 2}, {1, NAN}), 2); }));
}

TEST(SensitivityOrder, FindsTheFewNoisyLayersInFewTrials) {
  const std::vector<ir::Node> nodes(256);
  quantize::Nodes layers;
  for (const ir::Node& node : nodes) layers.push_back(&node);
  int trials = 0;
  quantize::SensitivityOrder order(layers, [&](std::span<const ir::Node* const> quantized) {
    ++trials;
    double noise = 0;
    for (const ir::Node* layer : quantized) noise += layer == layers[200] ? 900 : layer == layers[7] ? 500 : 1;
    return -noise;
  });
  EXPECT_EQ(order.next(), layers[200]);
  EXPECT_EQ(order.next(), layers[7]);
  EXPECT_LE(trials, 32);
}

/// The general passes on `body`, which sees %d, a dequantized float32[2, 3, 4], and %w, a dequantized [4, 4].
/// GRID stands for %d's parameters.
std::string simplified(const std::string& body) {
  std::string text = R"(graph(%x: float32[2, 3, 4]) {
    %integers: int8[4, 4] = constant [1, 2, 3, 4, -5, 6, 7, 8, 9, -10, 11, 12, 13, 14, -15, 16]
    %scales: float64[4] = constant [0.0625, 0.125, 0.25, 0.03125]
    %zeros: int64[4] = constant [0]
    %w = quantized_decomposed.dequantize_per_channel(%integers, %scales, %zeros, 0, -127, 127, int8)
    %q = quantized_decomposed.quantize_per_tensor(%x, GRID)
    %d = quantized_decomposed.dequantize_per_tensor(%q, GRID))" +
                     body + "}";
  for (size_t at = 0; (at = text.find("GRID")) != std::string::npos;) text.replace(at, 4, "0.125, 3, -128, 127, int8");
  return abbreviated(after_general_passes(text));
}

TEST(SimplifyQuantization, DropsARoundingBeforeAClampOnlyOnTheSameGrid) {
  const std::string layer = R"(
    %a = aten.linear(%d, %w, none)
    %b = quantized_decomposed.quantize_per_tensor(%a, GRID)
    %c = quantized_decomposed.dequantize_per_tensor(%b, GRID)
    %e = aten.clamp(%c, -0.3, 2.2)
    %f = quantized_decomposed.quantize_per_tensor(%e, )";
  EXPECT_EQ(simplified(layer + "GRID) return %f"), "W Q DQ linear clamp Q");
  EXPECT_EQ(simplified(layer + "0.1, 3, -128, 127, int8) return %f"), "W Q DQ linear Q DQ clamp Q");
}

TEST(SimplifyQuantization, GivesViewsAroundAProductTheirOwnQuantization) {
  EXPECT_EQ(simplified(R"(
    %a = aten.view_copy(%d, [6, 4])  %b = aten.matmul(%a, %w)  %c = aten.view_copy(%b, [24])  %e = aten.relu(%c)
    %f = quantized_decomposed.quantize_per_tensor(%e, 0.25, 0, -128, 127, int8)  return %f)"),
            "Q DQ view_copy Q DQ W linear relu Q DQ view_copy Q");
}

}  // namespace
}  // namespace taper::testing
