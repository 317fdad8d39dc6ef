// Every operator and fusion against the reference, on ragged sizes, for every table of kernels.
#include <cfloat>
#include <cmath>

#include "cpu/harness.h"
#include "taper/support/text.h"

namespace taper::cpu {
namespace {

constexpr Unary relu{UnaryKind::clamp, 0, INFINITY};
constexpr Unary relu6{UnaryKind::clamp, 0, 6};
constexpr Unary silu{UnaryKind::silu};
constexpr Binary add{BinaryKind::add};
constexpr Binary sub{BinaryKind::sub};
constexpr Binary mul{BinaryKind::mul};
constexpr double winograd_tolerance = 1e-5;

ValueId conv(Model& m, ValueId x, const Shape& weight, const Sliding& how = {}, int64_t groups = 1) {
  return m.add(Conv{how, groups}, {x, m.weight(weight), m.weight({weight[0]})});
}

TEST_P(EachIsa, LinearInEveryTileShape) {
  Model m;
  const int64_t lanes = GetParam()->lanes;
  for (int64_t rows : {1, 2, 3, 4, 5, 6, 7, 8, 13}) {
    const ValueId x = m.input({rows, 5});
    for (int64_t vectors = 1; vectors <= GetParam()->most_panel_vectors + 1; ++vectors) {
      const int64_t columns = vectors * lanes - rows % 2 * (rows % lanes);
      m.keep(m.add(Linear{}, {x, m.weight({columns, 5}), rows % 3 == 0 ? no_value : m.weight({columns})}));
    }
  }
  expect_right(m);
}

TEST_P(EachIsa, LinearInSeveralBlocksAndPasses) {
  for (const Shape& mnk : {Shape{3, 70, 1601}, Shape{700, 9, 3}, Shape{5, 601, 24}, Shape{4, 5, 0}}) {
    SCOPED_TRACE(to_string(mnk));
    Model m;
    const ValueId y = m.add(Linear{}, {m.input({mnk[0], mnk[2]}), m.weight({mnk[1], mnk[2]}), m.weight({mnk[1]})});
    m.add(silu, {m.add(relu, {m.add(add, {y, m.input({mnk[0], mnk[1]})})})});
    expect_right(m);
  }
}

TEST_P(EachIsa, LinearOfViewsAndComputedWeights) {
  Model m;
  const ValueId x = m.input({3, 7, 10});
  m.keep(m.add(Linear{}, {m.add(Permute{{1, 0, 2}}, {x}), m.input({21, 10}), m.input({21})}));
  m.keep(m.add(Linear{}, {m.add(Permute{{0, 2, 1}}, {x}), m.add(Permute{{1, 0}}, {m.weight({7, 19})})}));
  m.keep(m.add(Linear{}, {m.input({6}), m.weight({1, 6})}));
  expect_right(m);
}

TEST_P(EachIsa, EpilogueBroadcastsItsOperands) {
  Model m;
  const ValueId x = m.input({2, 5, 4});
  for (const Shape& other :
       {Shape{}, Shape{19}, Shape{5, 1}, Shape{2, 1, 19}, Shape{2, 5, 1}, Shape{5, 19}, Shape{3, 2, 5, 19}}) {
    const ValueId sum = m.add(add, {m.input(other), m.add(Linear{}, {x, m.weight({19, 4})})});
    m.keep(m.add(sub, {m.input(other), sum}));
  }
  expect_right(m);
}

TEST_P(EachIsa, MatMulBroadcastsBatches) {
  Model m;
  const std::pair<Shape, Shape> cases[] = {{{5, 7}, {7, 3}},          {{2, 3, 5, 7}, {2, 3, 7, 18}},
                                           {{2, 1, 5, 7}, {3, 7, 1}}, {{4, 1, 9}, {9, 33}},
                                           {{6, 2}, {3, 2, 5}},       {{2, 3, 0}, {2, 0, 4}}};
  for (const auto& [a, b] : cases) m.keep(m.add(relu, {m.add(MatMul{}, {m.input(a), m.input(b)})}));
  const ValueId heads = m.add(Permute{{0, 2, 1, 3}}, {m.input({2, 9, 3, 8})});
  m.keep(m.add(add, {m.add(MatMul{}, {heads, m.add(Permute{{0, 1, 3, 2}}, {heads})}), m.input({2, 1, 1, 9})}));
  expect_right(m);
}

TEST_P(EachIsa, Convolutions) {
  const struct {
    const char* what;
    Shape input, weight;
    Sliding sliding;
    int64_t groups = 1;
  } cases[] = {
      {"pointwise", {2, 9, 5, 3}, {21, 9, 1, 1}, {}},
      {"strided pointwise", {1, 6, 7, 7}, {5, 6, 1, 1}, sliding(2, 0)},
      {"stem", {1, 3, 13, 11}, {17, 3, 7, 7}, sliding(2, 3)},
      {"patches", {1, 3, 8, 12}, {10, 3, 4, 4}, sliding(4, 0)},
      {"uneven", {2, 5, 6, 9}, {7, 5, 2, 3}, {{1, 2}, {2, 1}, {0, 3}, {1, 2}}},
      {"one row", {1, 128, 1, 9}, {3, 128, 1, 7}, {{1, 1}, {1, 1}, {0, 3}, {0, 3}}},
      {"groups", {2, 6, 5, 5}, {15, 2, 3, 3}, sliding(1, 1), 3},
      {"depth multiplier", {1, 4, 5, 5}, {8, 1, 3, 3}, sliding(1, 1), 4},
      {"one pixel", {1, 20, 1, 1}, {9, 20, 1, 1}, {}},
      {"all padding", {1, 2, 0, 3}, {3, 2, 1, 1}, sliding(1, 1)},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.what);
    Model m;
    for (ValueId x : {m.input(c.input), m.channels_last_input(c.input)}) {
      const ValueId y = conv(m, x, c.weight, c.sliding, c.groups);
      m.keep(m.add(mul, {m.add(relu6, {y}), m.weight({c.weight[0], 1, 1})}));
    }
    expect_right(m);
  }
}

TEST_P(EachIsa, DepthwiseInEveryTileShape) {
  const int64_t channels = GetParam()->lanes + 1;
  for (const DepthwiseKernel& kernel : GetParam()->depthwise) {
    SCOPED_TRACE(fmt::format("runs of {}, step {}", kernel.run_length, kernel.step));
    Model m;
    for (int64_t width = 1; width <= 9; ++width) {
      const ValueId x = m.channels_last_input({1, channels, 3, (width - 1) * kernel.step + kernel.run_length});
      m.keep(m.add(relu6, {conv(m, x, {channels, 1, 2, kernel.run_length}, sliding(kernel.step, 0), channels)}));
    }
    expect_right(m);
  }
}

TEST_P(EachIsa, DepthwiseAloneAndAfterAConvolution) {
  const struct {
    const char* what;
    Shape input;
    Pair window;
    Sliding sliding;
  } cases[] = {
      {"several panels", {2, 83, 5, 4}, {3, 3}, sliding(1, 1)},
      {"strided", {1, 10, 8, 9}, {5, 5}, sliding(2, 2)},
      {"dilated", {1, 9, 7, 7}, {3, 3}, sliding(1, 3, 3)},
      {"strided and dilated", {1, 5, 9, 9}, {3, 3}, sliding(2, 2, 2)},
      {"uneven", {1, 3, 4, 6}, {1, 4}, {{1, 3}, {1, 1}, {5, 0}, {4, 2}}},
      {"several bands", {1, 2, 40, 300}, {3, 3}, sliding(2, 1)},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.what);
    Model m;
    const int64_t channels = c.input[1];
    const Shape weight{channels, 1, c.window[0], c.window[1]};
    const ValueId narrow = m.input({c.input[0], 2, c.input[2], c.input[3]});
    m.keep(conv(m, m.input(c.input), weight, c.sliding, channels));
    const ValueId expanded = m.add(Unary{UnaryKind::sigmoid}, {conv(m, narrow, {channels, 2, 1, 1})});
    m.keep(m.add(silu, {conv(m, expanded, weight, c.sliding, channels)}));
    const ValueId stem = m.add(relu6, {conv(m, narrow, {channels, 2, 3, 1}, {{1, 1}, {1, 1}, {1, 0}, {1, 0}})});
    m.keep(m.add(add, {conv(m, stem, weight, c.sliding, channels), m.weight({channels, 1, 1})}));
    expect_right(m);
    EXPECT_EQ(steps_named("conv + depthwise"), 2);
  }
}

TEST_P(EachIsa, Winograd) {
  const struct {
    Shape input;
    int64_t outputs, padding;
  } cases[] = {{{1, 17, 7, 7}, 83, 1}, {{2, 70, 8, 9}, 16, 0}, {{1, 16, 3, 270}, 17, 1}};
  for (const auto& c : cases) {
    SCOPED_TRACE(to_string(c.input));
    Model m;
    const Shape result{c.input[0], c.outputs, c.input[2] + 2 * c.padding - 2, c.input[3] + 2 * c.padding - 2};
    const ValueId y = conv(m, m.input(c.input), {c.outputs, c.input[1], 3, 3}, sliding(1, c.padding));
    m.add(mul, {m.add(relu, {m.add(add, {y, m.channels_last_input(result)})}), m.input(result)});
    expect_right(m, winograd_tolerance);
    EXPECT_EQ(steps_named("conv 3x3 winograd"), 1);
  }
}

TEST_P(EachIsa, WinogradDoesNotSpreadInfinityOrNaN) {
  Model m;
  Array image = m.random({1, 16, 9, 9});
  image.values[4] = INFINITY;
  image.values[81 + 60] = NAN;
  const ValueId y = conv(m, m.input(image), {19, 16, 3, 3}, sliding(1, 1));
  m.add(relu6, {m.add(add, {y, m.channels_last_input({1, 19, 9, 9})})});
  expect_right(m, winograd_tolerance);
  EXPECT_EQ(steps_named("conv 3x3 winograd"), 1);
}

TEST_P(EachIsa, TransposedConvolutions) {
  const struct {
    Shape weight;
    TransposedConv op;
  } cases[] = {
      {{6, 9, 2, 2}, {sliding(2, 0)}},
      {{6, 3, 3, 3}, {sliding(2, 1), {1, 0}}},
      {{6, 2, 4, 3}, {sliding(1, 2, 2), {}, 3}},
      {{6, 5, 1, 2}, {sliding(3, 0), {2, 1}, 2}},
      {{6, 1, 3, 4}, {{{4, 2}, {2, 3}, {3, 0}, {1, 2}}, {1, 1}}},
  };
  Model m;
  for (const auto& c : cases)
    m.keep(m.add(c.op, {m.input({2, 6, 4, 5}), m.weight(c.weight), m.weight({c.weight[1] * c.op.groups})}));
  expect_right(m);
}

TEST_P(EachIsa, FunctionsMeetTheirErrorBounds) {
  std::vector<double> points{0, -0.0, NAN, INFINITY, -INFINITY, FLT_MAX, -FLT_MAX, 88.7F, 88.8F, -87.4F, -103, 1e-30F};
  for (float x = 1e-6F; x < 200; x *= 1.03F) points.insert(points.end(), {x, -x});
  for (int kind = 0; kind < static_cast<int>(UnaryKind::count); ++kind) {
    const Unary op{static_cast<UnaryKind>(kind), 0.25F, 2};
    Model m;
    m.add(op, {m.input(Array{{std::ssize(points)}, points})});
    const std::vector<double> found = run(m).at(0).values;
    // These fade to 0 on the left, where what counts is their error next to the input.
    const bool fades = op.kind == UnaryKind::gelu || op.kind == UnaryKind::gelu_tanh || op.kind == UnaryKind::silu ||
                       op.kind == UnaryKind::sigmoid;
    for (size_t i = 0; i < points.size(); ++i) {
      const double expected = static_cast<float>(evaluate(op, points[i]));
      const double allowed =
          6e-7 * std::abs(expected) + (fades ? 6e-8 * std::min(1.0, std::abs(points[i])) : 2 * FLT_TRUE_MIN);
      const bool right = std::isfinite(expected)
                             ? std::abs(found[i] - expected) <= allowed
                             : found[i] == expected || (std::isnan(found[i]) && std::isnan(expected));
      ASSERT_TRUE(right) << fmt::format("function {} of {} is {}, not {}", kind, points[i], found[i], expected);
    }
  }
}

TEST_P(EachIsa, BinaryFunctionsBroadcast) {
  const std::pair<Shape, Shape> cases[] = {
      {{}, {}}, {{37}, {}}, {{3, 1}, {19}}, {{2, 1, 5}, {4, 1}}, {{2, 4100}, {2, 1}}};
  Model m;
  const ValueId special = m.input(Array{{5}, {NAN, INFINITY, -INFINITY, 0, 2}});
  for (int kind = 0; kind < static_cast<int>(BinaryKind::count); ++kind) {
    const Binary op{static_cast<BinaryKind>(kind)};
    for (const auto& [a, b] : cases) m.keep(m.add(op, {m.input(a), m.input(b)}));
    m.keep(m.add(op, {m.add(Reshape{{{5}, {1}}}, {special}), special}));
  }
  expect_right(m);
}

TEST_P(EachIsa, ElementwiseChainsOverMixedLayouts) {
  Model m;
  const Shape shape{2, 19, 3, 5};
  ValueId x = m.channels_last_input(shape);
  for (int i = 0; i < 3; ++i) {
    x = m.add(sub, {m.input(shape), x});
    x = m.add(silu, {m.add(mul, {x, m.input({19, 1, 1})})});
  }
  m.keep(m.add(add, {x, x}));
  m.keep(m.add(silu, {m.add(Expand{{{4}, {9}}}, {m.input({4, 1})})}));
  m.keep(m.add(silu, {m.add(Slice{1, {1}, {-1}, 2}, {m.input({4, 9})})}));
  expect_right(m);
}

TEST_P(EachIsa, Pooling) {
  Model m;
  Array image = m.random({2, 69, 7, 6});
  image.values[9] = NAN;
  image.values[100] = -INFINITY;
  const ValueId x = m.input(image);
  const Op ops[] = {
      Pool{Reduction::max, {3, 3}, sliding(2, 1)},
      Pool{Reduction::max, {2, 3}, {{3, 1}, {2, 2}, {1, 0}, {0, 1}}, true},
      Pool{Reduction::mean, {3, 3}, sliding(2, 1), true, true},
      Pool{Reduction::mean, {3, 2}, sliding(2, 1), true, false},
      Pool{Reduction::mean, {2, 2}, sliding(2, 0), false, false, 3},
      AdaptivePool{Reduction::mean, {{{3}, {4}}}},
      AdaptivePool{Reduction::max, {{{9}, {1}}}},
      AdaptivePool{Reduction::mean, {{{1}, {1}}}},
  };
  for (const Op& op : ops) m.keep(m.add(op, {x}));
  expect_right(m);
}

TEST_P(EachIsa, Resizing) {
  Model m;
  for (ValueId x : {m.input({2, 3, 5, 4}), m.channels_last_input({1, 19, 5, 4})}) {
    for (int mode = 0; mode < static_cast<int>(Resize::Mode::count); ++mode) {
      for (Resize op :
           {Resize{{}, {{{8}, {6}}}, {1 / 1.7F, 1 / 1.7F}}, Resize{{}, {{{2}, {16}}}}, Resize{{}, {{{5}, {1}}}}}) {
        op.mode = static_cast<Resize::Mode>(mode);
        m.keep(m.add(op, {x}));
        m.keep(m.add(Unary{UnaryKind::neg}, {m.add(op, {x})}));
      }
    }
  }
  expect_right(m);
}

TEST_P(EachIsa, ReductionsOverEverySetOfAxes) {
  Model m;
  for (ValueId x : {m.input({2, 3, 1, 35}), m.channels_last_input({2, 17, 6, 3})}) {
    for (int set = 0; set < 16; ++set) {
      Reduce op{static_cast<Reduction>((set + set / 4) % 4), {}, set % 3 == 0};
      for (int axis = 0; axis < 4; ++axis) {
        if ((set >> axis & 1) != 0) op.axes.push_back(axis);
      }
      m.keep(m.add(op, {x}));
    }
  }
  m.keep(m.add(Reduce{Reduction::sum, {1}}, {m.input({3, 0, 2})}));
  m.keep(m.add(Reduce{Reduction::mean, {1}}, {m.input({3, 0})}));
  m.keep(m.add(Reduce{Reduction::max, {0}}, {m.input({300, 130})}));
  m.keep(m.add(Reduce{Reduction::sum, {0}}, {m.add(Unary{UnaryKind::abs}, {m.input({9001})})}));
  expect_right(m);
}

TEST_P(EachIsa, NormsAndSoftmax) {
  Model m;
  Array masked = m.random({3, 5});
  std::fill_n(masked.values.begin(), 7, -INFINITY);
  masked.values.back() = NAN;
  m.keep(m.add(Softmax{1}, {m.input(masked)}));
  for (ValueId x : {m.input({2, 3, 2, 67}), m.channels_last_input({2, 3, 2, 67})}) {
    m.keep(m.add(Norm{1, 1e-5F, true}, {x, m.weight({67}), m.weight({67})}));
    m.keep(m.add(Norm{2, 0.5F, false}, {x, m.weight({2, 67})}));
    m.keep(m.add(Norm{1, 1e-5F, true}, {x, no_value, m.weight({67})}));
    m.keep(m.add(Softmax{3}, {x}));
    m.keep(m.add(Softmax{1, true}, {x}));
  }
  expect_right(m);
}

TEST_P(EachIsa, VarianceSurvivesALargeOffset) {
  Model m;
  m.add(Norm{1, 0, true},
        {m.input(generate({1, 64}, [](const Shape& i) { return 1e4 + static_cast<double>(i[1] % 4); }))});
  expect_right(m);
}

TEST_P(EachIsa, Attention) {
  const struct {
    const char* what;
    int64_t heads, key_heads, queries, keys, depth, value_depth;
    bool causal;
  } cases[] = {
      {"ragged", 2, 2, 5, 19, 7, 21, false},    {"grouped heads", 4, 2, 3, 3, 8, 8, true},
      {"one query", 1, 1, 1, 600, 4, 3, false}, {"several blocks", 1, 1, 150, 140, 2, 2, true},
      {"no keys", 1, 1, 2, 0, 4, 4, false},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.what);
    Model m;
    const ValueId q = m.add(Permute{{0, 2, 1, 3}}, {m.input({2, c.queries, c.heads, c.depth})});
    const ValueId k = m.input({2, c.key_heads, c.keys, c.depth});
    const ValueId v = m.input({2, c.key_heads, c.keys, c.value_depth});
    // The second query may see nothing, and the first only its last keys.
    const Array flags = generate({c.queries, c.keys}, [&](const Shape& i) {
      return i[0] == 0 ? i[1] > c.keys / 2 : i[0] != 1 && (i[0] + i[1]) % 3 != 0;
    });
    for (ValueId mask : {no_value, m.input(flags, DType::boolean), m.input({2, 1, 1, c.keys})}) {
      m.keep(m.add(Attention{3, c.causal}, {q, k, v, mask}));
    }
    expect_right(m);
  }
}

TEST_P(EachIsa, RecurrentLayers) {
  using enum Recurrence::Kind;
  constexpr int64_t width = 19;
  for (const auto& [kind, outputs] : {std::pair{tanh, width}, {relu, width}, {gru, width}, {lstm, width}, {lstm, 5}}) {
    Model m;
    const int64_t gates = Recurrence::gate_count(kind) * width;
    for (int64_t batch : {1, 60}) {
      m.keep(m.add(Recurrence{kind, batch == 1},
                   {m.add(Permute{{1, 0, 2}}, {m.input({batch, 3, gates})}), m.weight({gates, outputs}),
                    batch == 1 ? no_value : m.weight({gates}), m.input({batch, outputs}),
                    kind == lstm ? m.input({batch, width}) : no_value,
                    outputs != width ? m.weight({outputs, width}) : no_value}));
    }
    expect_right(m, 5e-6);
  }
}

TEST_P(EachIsa, Movement) {
  Model m;
  const Shape shape{2, 35, 3, 19};
  for (ValueId x : {m.input(shape), m.channels_last_input(shape)}) {
    m.keep(x);
    for (int64_t axis : {0, 1, 3}) m.keep(m.add(IndexSelect{axis}, {x, m.input(Array{{3}, {1, 0, 1}}, DType::i64)}));
    m.keep(m.add(Permute{{3, 0, 2, 1}}, {x}));
    m.keep(m.add(Reshape{{{10}, {-1}, {3}}}, {x}));
    m.keep(m.add(Reshape{{{2}, {5}, {7}, {57}}}, {x}));
    m.keep(m.add(Slice{3, {-7}, {3}, 2}, {x}));
    m.keep(m.add(Expand{{{2}, {2}, {35}, {4}, {19}}}, {m.add(Slice{2, {1}, {1}}, {x})}));
    m.keep(m.add(Concat{1}, {m.input({2, 1, 3, 19}), x, m.input({2, 0, 3, 19}), x}));
    m.keep(m.add(Pad{{{0}, {1}, {2}, {0}}, {{1}, {0}, {1}, {5}}, 7}, {x}));
  }
  for (DType dtype : {DType::i32, DType::i64}) {
    const ValueId indices = m.add(Permute{{1, 0}}, {m.input(Array{{2, 2}, {4, 0, 4, 1}}, dtype)});
    m.keep(m.add(Embedding{}, {m.weight({5, 9}), indices}));
  }
  const ValueId shared = m.add(silu, {m.input({3, 4})});
  for (ValueId output : {shared, shared, m.add(Slice{0, {0}, {2}}, {shared}), m.weight({2}), m.add(Scalar{3}, {})})
    m.keep(output);
  expect_right(m);
}

}  // namespace
}  // namespace taper::cpu
