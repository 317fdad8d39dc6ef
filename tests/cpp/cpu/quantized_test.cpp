// Quantized graphs. Where every scale is a power of two the reference's arithmetic is exact, and so must the engine's
// be.
#include <cmath>

#include "cpu/harness.h"
#include "taper/cpu/machine.h"

namespace taper::cpu {
namespace {

constexpr Unary relu{UnaryKind::clamp, 0, INFINITY};
constexpr Quantize fine{0x1p-7F, 3};
constexpr Quantize fine_unsigned{0x1p-7F, 100, 0, 255, DType::u8};
constexpr Quantize coarse{0x1p-4F, -21};

/// Whole numbers from `low` to `high`, times `unit`.
Array levels(Model& m, const Shape& shape, int low, int high, double unit = 1) {
  Array array = m.random(shape);
  for (double& x : array.values) x = std::floor(low + (x + 1) / 2 * (high - low + 1)) * unit;
  return array;
}

ValueId round_trip(Model& m, ValueId x, const Quantize& op) {
  return m.add(Dequantize{op.scale, op.zero_point}, {m.add(op, {x})});
}

ValueId input(Model& m, const Shape& shape, const Quantize& op = fine) { return round_trip(m, m.input(shape), op); }

ValueId channel_weights(Model& m, const Shape& shape) {
  Shape scales{shape[0]};
  while (scales.rank() < shape.rank()) scales.push_back(1);
  return m.add(Dequantize{},
               {m.weight(levels(m, shape, -128, 127), DType::i8), m.weight(levels(m, scales, 1, 2, 0x1p-8))});
}

ValueId int4_weights(Model& m, int64_t rows, int64_t columns, int64_t group, Dequantize::Packing packing) {
  return m.add(Dequantize{.packing = packing},
               {m.weight(levels(m, {rows, columns / 2}, 0, 255), DType::u8), m.weight({rows, columns / group})});
}

ValueId bias(Model& m, int64_t count) { return m.weight(levels(m, {count}, -64, 64, 0x1p-6)); }

ValueId conv(Model& m, ValueId x, const Shape& weight, const Sliding& how = {}, int64_t groups = 1) {
  return m.add(Conv{how, groups}, {x, channel_weights(m, weight), bias(m, weight[0])});
}

TEST_P(EachIsa, IntegerLinearInEveryTileShape) {
  Model m;
  const int64_t lanes = GetParam()->lanes;
  for (int64_t rows = 1; rows <= 9; ++rows) {
    const ValueId x = input(m, {rows, 8 + rows}, rows % 2 == 0 ? fine : fine_unsigned);
    for (int64_t vectors = 1; vectors <= GetParam()->most_panel_vectors; ++vectors) {
      const int64_t columns = vectors * lanes - rows % 3;
      m.keep(round_trip(m, m.add(Linear{}, {x, channel_weights(m, {columns, 8 + rows}), bias(m, columns)}), coarse));
    }
  }
  expect_right(m, 0);
  EXPECT_EQ(steps_named("int8 linear"), std::ssize(m.graph.outputs));
}

TEST_P(EachIsa, IntegerSumsDoNotSaturate) {
  Model m;
  constexpr int64_t depth = 4096;
  const ValueId x =
      m.add(Dequantize{}, {m.input(generate({2, depth}, [](const Shape& i) { return 255 * i[0]; }), DType::u8)});
  const Array extremes = generate({2, depth}, [](const Shape& i) { return i[0] == 0 ? -128 : 127; });
  m.add(Linear{}, {x, m.add(Dequantize{}, {m.weight(extremes, DType::i8)})});
  expect_right(m, 0);
  EXPECT_EQ(steps_named("int8 linear"), 1);
}

TEST_P(EachIsa, IntegerConvolutions) {
  Model m;
  const ValueId stem =
      round_trip(m, m.add(relu, {conv(m, input(m, {2, 3, 9, 8}), {18, 3, 3, 3}, sliding(2, 1))}), coarse);
  m.keep(stem);
  m.keep(round_trip(m, conv(m, stem, {6, 9, 3, 2}, sliding(1, 2, 2), 2), {0x1p-2F, 7, 0, 255, DType::u8}));
  m.keep(conv(m, stem, {70, 18, 1, 1}, sliding(2, 0)));
  m.keep(round_trip(m, m.add(relu, {m.add(Binary{BinaryKind::add}, {conv(m, stem, {18, 18, 1, 1}), stem})}), coarse));
  const ValueId whole_bias = m.add(Dequantize{0x1p-9F}, {m.weight(levels(m, {4}, -999, 999), DType::i32)});
  const ValueId filters = m.add(Reshape{{{4}, {18}, {1}, {3}}}, {channel_weights(m, {4, 18, 3})});
  m.keep(m.add(Conv{}, {stem, filters, whole_bias}));
  expect_right(m, 0);
  EXPECT_EQ(steps_named("int8 conv"), 3);
  EXPECT_EQ(steps_named("int8 conv 1x1"), 2);
}

TEST_P(EachIsa, IntegerWinogradIsExact) {
  Model m;
  const ValueId x = input(m, {2, 17, 7, 9}, fine_unsigned);
  m.keep(round_trip(m, m.add(relu, {conv(m, x, {19, 17, 3, 3}, sliding(1, 1))}), coarse));
  m.keep(m.add(Binary{BinaryKind::add}, {conv(m, x, {17, 17, 3, 3}, sliding(1, 1)), x}));
  m.keep(conv(m, input(m, {1, 16, 8, 8}), {16, 16, 3, 3}));

  // The largest sums, over more channels than one pass takes, and the signs that the transforms enlarge most.
  constexpr int64_t channels = 257;
  const Array bytes =
      generate({2, channels, 8, 8}, [](const Shape& i) { return i[0] * (i[2] / 2 + i[3] / 2) % 2 * 255; });
  const Array extremes =
      generate({16, channels, 3, 3}, [](const Shape& i) { return (i[0] >> i[3]) % 2 == 0 ? -128 : 120; });
  m.keep(m.add(Conv{}, {m.add(Dequantize{1, 254}, {m.input(bytes, DType::u8)}),
                        m.add(Dequantize{}, {m.weight(extremes, DType::i8)})}));
  expect_right(m, 0);
  EXPECT_EQ(steps_named("int8 conv 3x3 winograd"), GetParam()->dot.word_depth == 2 ? 4 : 0);
}

TEST_P(EachIsa, IntegerDepthwiseAloneAndAfterAConvolution) {
  Model m;
  const auto clamped = [&](ValueId x) {
    return round_trip(m, m.add(Unary{UnaryKind::clamp, 0, 1.3F}, {round_trip(m, x, coarse)}), coarse);
  };
  for (int64_t stride : {1, 2}) {
    const ValueId x = input(m, {2, 5, 6, 7});
    m.keep(conv(m, x, {5, 1, 5, 5}, sliding(stride, 2), 5));
    m.keep(clamped(conv(m, clamped(conv(m, x, {83, 5, 1, 1})), {83, 1, 3, 3}, sliding(stride, 1), 83)));
    const ValueId squared = round_trip(m, m.add(Unary{UnaryKind::square}, {conv(m, x, {9, 5, 1, 1})}), coarse);
    m.keep(conv(m, squared, {9, 1, 3, 3}, sliding(stride, 1), 9));
    // Float weights keep this pair apart.
    const ValueId taps = m.weight(levels(m, {9, 1, 3, 3}, -8, 8, 0.125));
    m.keep(m.add(Conv{sliding(stride, 1), 9}, {clamped(conv(m, x, {9, 5, 1, 1})), taps}));
  }
  expect_right(m, 0);
  EXPECT_EQ(steps_named("int8 depthwise"), 2);
  EXPECT_EQ(steps_named("int8 conv + depthwise"), 4);
  EXPECT_EQ(steps_named("table"), 0);
}

TEST_P(EachIsa, BytesStayBytesBetweenOperators) {
  for (const Quantize& op : {fine, fine_unsigned}) {
    Model m;
    ValueId x = input(m, {2, 19, 6, 5}, op);
    x = round_trip(m, m.add(Pool{Reduction::max, {3, 3}, sliding(2, 1)}, {x}), op);
    x = round_trip(m, m.add(Concat{1}, {x, input(m, {2, 3, 3, 3}, op)}), op);
    x = round_trip(m, m.add(Unary{UnaryKind::square}, {m.add(Permute{{0, 2, 3, 1}}, {x})}), op);
    round_trip(m, m.add(relu, {m.add(Binary{BinaryKind::add}, {x, input(m, {3, 1, 22}, coarse)})}), coarse);
    expect_right(m, 0);
    EXPECT_EQ(steps_named("quantize"), 3);
    EXPECT_EQ(steps_named("table"), 1);
    EXPECT_EQ(steps_named("dequantize"), 1);
  }
}

TEST_P(EachIsa, OtherQuantizationsComputeInFloat) {
  Model m;
  const ValueId wide = input(m, {3, 8}, {0x1p-12F, -5, -32768, 32767, DType::i16});
  const ValueId asymmetric = m.add(Dequantize{0.5F, 1}, {m.weight(levels(m, {5, 8}, 0, 255), DType::u8),
                                                         m.weight({5, 2}), m.weight(levels(m, {5, 2}, 100, 150))});
  m.keep(m.add(Linear{}, {wide, channel_weights(m, {5, 8})}));
  m.keep(m.add(Linear{}, {input(m, {3, 8}), asymmetric}));
  m.keep(m.add(Linear{}, {wide, int4_weights(m, 3, 8, 4, Dequantize::Packing::low_half_first)}));
  m.keep(m.add(Concat{0}, {input(m, {2, 3}), input(m, {1, 3}, coarse)}));
  m.keep(m.add(DynamicQuantize{}, {m.input({2, 3, 21})}));
  m.keep(m.add(Reshape{{{4}, {6}}}, {channel_weights(m, {4, 2, 3})}));
  expect_right(m);
}

TEST_P(EachIsa, DynamicInt8AndInt4Linear) {
  Model m;
  for (int64_t rows = 1; rows <= 7; ++rows) {
    const ValueId x = m.input({rows, 128});
    const ValueId dynamic = m.add(DynamicQuantize{rows != 3}, {x});
    const auto packing = rows % 2 == 0 ? Dequantize::Packing::low_half_first : Dequantize::Packing::high_half_first;
    const ValueId small = int4_weights(m, 19, 128, rows % 3 == 0 ? 64 : 32, packing);
    m.keep(m.add(Linear{}, {dynamic, channel_weights(m, {19, 128}), bias(m, 19)}));
    m.keep(m.add(relu, {m.add(Linear{}, {dynamic, small, bias(m, 19)})}));
    m.keep(m.add(Binary{BinaryKind::add}, {m.add(Linear{}, {x, small}), m.input({rows, 19})}));
  }
  expect_right(m);
  EXPECT_EQ(steps_named("dynamic int8 linear"), 7);
  EXPECT_EQ(steps_named("int4 linear"), 14);
}

TEST_P(EachIsa, QuantizedEmbeddings) {
  Model m;
  const ValueId indices = m.input(Array{{1, 3}, {4, 0, 4}}, DType::i64);
  m.keep(m.add(Embedding{}, {channel_weights(m, {5, 9}), indices}));
  m.keep(m.add(Embedding{}, {int4_weights(m, 5, 64, 32, Dequantize::Packing::high_half_first), indices}));
  expect_right(m);
}

TEST_P(EachIsa, IntegerResultsAreTheSameBitsEverywhere) {
  Model m;
  constexpr Quantize odd{0.0371F, -7};
  ValueId x = round_trip(m, conv(m, input(m, {1, 7, 12, 12}, {0.0079F, 1}), {40, 7, 3, 3}, sliding(1, 1)), odd);
  x = round_trip(m, m.add(Unary{UnaryKind::silu}, {x}), odd);
  x = round_trip(
      m, m.add(Binary{BinaryKind::add}, {x, round_trip(m, conv(m, x, {40, 1, 3, 3}, sliding(1, 1), 40), odd)}), odd);
  m.keep(conv(m, x, {9, 40, 1, 1}));
  m.keep(m.add(AdaptivePool{Reduction::mean, {{{1}, {1}}}}, {x}));
  const std::vector<Array> found = run(m);
  HeapAllocator allocator;
  Engine plainest(allocator, {1, &scalar_kernels});
  const std::vector<Array> expected = *Loaded(plainest, m).run();
  for (size_t i = 0; i < found.size(); ++i) EXPECT_TRUE(is_close(found[i], expected[i], 0));
}

}  // namespace
}  // namespace taper::cpu
