// What a comparison with PyTorch cannot show: refusals, aliasing and hostile arguments. The numbers are checked by
// tests/python/test_operators.py and test_stock_kernels.py.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <set>
#include <string>

#include "kernels/call.h"
#include "taper/kernels/drivers/arguments.h"

namespace taper::kernels {
namespace {

using enum DType;
using Elements = std::vector<double>;

class Kernels : public testing::Test, protected Values {};

TEST_F(Kernels, NamesAreUnique) {
  std::set<std::string_view> names;
  for (const Kernel& kernel : all_kernels()) EXPECT_TRUE(names.insert(kernel.name).second) << kernel.name;
}

TEST_F(Kernels, WrongArgumentsAreNamed) {
  EValue* x = tensor(f32, {2}, {1});
  EXPECT_EQ(call("aten::relu.out", {x}).message(), "expected 2 arguments and a slot for the result, found 1 in all");
  EXPECT_EQ(call("aten::relu.out", {integer(1), output(f32)}).message(), "argument 0: expected a tensor, found an int");
  EXPECT_EQ(call("aten::mul.out", {x, tensor(f32, {3}, {1}), output(f32)}).message(),
            "the shapes [2] and [3] do not broadcast");
  EXPECT_EQ(call("aten::bitwise_not.out", {x, output(f32)}).message(), "not defined for float32");
}

TEST_F(Kernels, ARegionFarLargerThanItsImageIsRefusedRatherThanSampledForEver) {
  EValue* region = tensor(f32, {1, 5}, {0, 0, 0, 60'000, 60'000});
  EXPECT_EQ(call("taper::roi_align.out", {tensor(f32, {1, 1, 4, 4}, {1}), region, of(1.0), integer(1), integer(1),
                                          integer(0), of(false), output(f32)})
                .message(),
            "region 0 is too large");
}

TEST_F(Kernels, IntegerDivisionNeverTraps) {
  for (const char* name : {"aten::floor_divide.out", "aten::remainder.Tensor_out", "aten::fmod.Tensor_out"}) {
    EXPECT_EQ(call(name, {tensor(i32, {2}, {1}), tensor(i32, {2}, {1, 0}), output(i32)}).message(),
              "integer division by zero");
    EXPECT_TRUE(call(name, {tensor(i64, {1}, {-0x1p63}), tensor(i64, {1}, {-1}), output(i64)}).ok());
  }
  EXPECT_EQ(call("executorch_prim::mod.int", {integer(1), integer(0), integer(0)}).message(), "division by zero");
}

TEST_F(Kernels, NumbersBehaveAsInPython) {
  const auto i = [](int64_t number) { return EValue(number); };
  const struct {
    const char* name;
    std::vector<EValue> operands;
    EValue expected;
  } cases[] = {
      {"mod.int", {i(-3), i(4)}, i(1)},
      {"floordiv.Scalar", {i(-3), i(4)}, i(-1)},
      {"floordiv.Scalar", {EValue(1.0), EValue(0.1)}, EValue(9.0)},
      {"truediv.Scalar", {i(3), i(2)}, EValue(1.5)},
      {"sub.Scalar", {i(3), EValue(0.5)}, EValue(2.5)},
      {"mul.Scalar", {i(3), EValue(true)}, i(3)},
      {"neg.Scalar", {i(3)}, i(-3)},
      {"round.Scalar", {EValue(2.5)}, i(2)},
      {"ceil.Scalar", {EValue(-2.5)}, i(-2)},
      {"sym_int.Scalar", {EValue(-2.7)}, i(-2)},
      {"sym_float.Scalar", {i(2)}, EValue(2.0)},
      {"sym_max.Scalar", {i(2), i(5)}, i(5)},
      {"sym_ite.Scalar", {EValue(false), i(2), i(5)}, i(5)},
      {"sym_not.Scalar", {EValue(false)}, EValue(true)},
      {"le.Scalar", {i(2), i(2)}, EValue(true)},
      {"gt.Scalar", {i(2), EValue(2.5)}, EValue(false)},
  };
  for (const auto& [name, operands, expected] : cases) {
    std::vector<EValue*> args;
    for (const EValue& operand : operands) args.push_back(of(operand));
    args.push_back(integer(0));
    ASSERT_TRUE(call(std::string("executorch_prim::") + name, args).ok()) << name;
    EXPECT_EQ(args.back()->kind(), expected.kind()) << name;
    EXPECT_EQ(Scalar(*args.back()).real(), Scalar(expected).real()) << name;
  }
}

// PyTorch has no eager form of these three, so the expected values follow from their definitions.
TEST_F(Kernels, QuantizedArithmetic) {
  EValue* out = output(f32);
  EValue* input = tensor(f32, {1, 2}, {1, 10});
  EValue* weight = tensor(i8, {2, 2}, {1, 2, 3, 4});
  EValue* scales = tensor(f32, {2}, {0.5, 2});
  ASSERT_TRUE(call("quantized_decomposed::mixed_mm.out", {input, weight, scales, none(), out}).ok());
  EXPECT_EQ(elements_of(out), (Elements{60.5, 81}));
  ASSERT_TRUE(call("quantized_decomposed::mixed_linear.out", {input, weight, scales, none(), none(), out}).ok());
  EXPECT_EQ(elements_of(out), (Elements{10.5, 86}));

  EValue* sum = output(i8);
  EValue* low = integer(-8);
  EValue* high = integer(7);
  ASSERT_TRUE(call("quantized_decomposed::add.out", {weight, of(2.0), integer(1), low, high, weight, of(1.0),
                                                     integer(0), low, high, of(1.0), integer(-1), low, high, sum})
                  .ok());
  EXPECT_EQ(elements_of(sum), (Elements{0, 3, 6, 7}));
}

TEST_F(Kernels, InverseFourierTransformGivesTheSignalBack) {
  const Elements signal{1, -2, 3, 5, 8, 0, 7, 4, -6, 9, 2, 1, 3, 3, -5};
  EValue* spectrum = output(f64);
  EValue* back = output(f64);
  ASSERT_TRUE(
      call("aten::_fft_r2c.out", {tensor(f64, {3, 5}, signal), integers({0, 1}), integer(0), of(true), spectrum}).ok());
  EXPECT_EQ(spectrum->tensor().shape(), (Shape{3, 3, 2}));
  ASSERT_TRUE(call("aten::_fft_c2r.out", {spectrum, integers({0, 1}), integer(2), integer(5), back}).ok());
  for (size_t i = 0; i < signal.size(); ++i) EXPECT_NEAR(elements_of(back)[i], signal[i], 1e-12);
}

TEST_F(Kernels, LoopResultsStack) {
  EValue* stack = tensor(f32, {3, 2}, {0});
  for (int64_t step = 0; step < 2; ++step) {
    ASSERT_TRUE(
        call("executorch_prim::et_copy_index.tensor", {stack, tensor(f32, {2}, {step + 1.0}), integer(step)}).ok());
  }
  EXPECT_EQ(elements_of(stack), (Elements{1, 1, 2, 2}));
  EXPECT_FALSE(call("executorch_prim::et_copy_index.tensor", {stack, tensor(f32, {2}, {1}), integer(3)}).ok());
}

TEST_F(Kernels, IndexOutOfRangeIsRefused) {
  EValue* x = tensor(f32, {3}, {1, 2, 3});
  EValue* index = tensor(i64, {1}, {3});
  const std::string_view message = "index 3 is out of range for a dimension of size 3";
  EXPECT_EQ(call("aten::index.Tensor_out", {x, list({index}), output(f32)}).message(), message);
  EXPECT_EQ(call("aten::index_select.out", {x, integer(0), index, output(f32)}).message(), message);
  EXPECT_EQ(call("aten::gather.out", {x, integer(0), index, of(false), output(f32)}).message(), message);
  EXPECT_EQ(call("aten::scatter_add.out", {x, integer(0), index, x, output(f32)}).message(), message);
}

TEST_F(Kernels, UpdatesInPlace) {
  EValue* cache = tensor(f32, {3, 2}, {1, 2, 3, 4, 5, 6});
  ASSERT_TRUE(call("aten::index_put.out",
                   {cache, list({tensor(i64, {1}, {1})}), tensor(f32, {1, 2}, {7, 8}), of(false), cache, cache})
                  .ok());
  ASSERT_TRUE(call("aten::add.out", {cache, cache, integer(1), cache, cache}).ok());
  EXPECT_EQ(elements_of(cache), (Elements{2, 4, 14, 16, 10, 12}));
}

TEST_F(Kernels, AnOutputThatIsAnInputKeepsItsShape) {
  EValue* x = tensor(f32, {2, 3}, {1});
  EXPECT_FALSE(call("aten::permute_copy.out", {x, integers({1, 0}), x}).ok());
  EXPECT_EQ(x->tensor().shape(), (Shape{2, 3}));
}

TEST_F(Kernels, RandomNumbersHaveTheRightMoments) {
  const struct {
    const char* name;
    double mean, square;
  } cases[] = {{"aten::rand.out", 0.5, 1.0 / 3}, {"aten::randn.out", 0, 1}};
  for (const auto& expected : cases) {
    constexpr int count = 10000;
    EValue* out = output(f32);
    ASSERT_TRUE(call(expected.name, {integers({count}), out}).ok());
    double sum = 0;
    double squares = 0;
    for (double value : elements_of(out)) {
      sum += value;
      squares += value * value;
    }
    EXPECT_NEAR(sum / count, expected.mean, 0.05);
    EXPECT_NEAR(squares / count, expected.square, 0.07);
  }
}

/// Random arguments, mostly small and now and then extreme.
class Arguments {
 public:
  EValue* any(Values& values) {
    switch (below(10)) {
      case 0: return values.none();
      case 1: return values.of(pick<double>({0, 0.5, 2, -1, 1e30, NAN, INFINITY}));
      case 2: return values.of(pick<std::string_view>({"none", "tanh", "floor", "trunc", "amax"}));
      case 3:
      case 4: return values.integer(number());
      case 5:
      case 6: return list(values);
      default: return tensor(values);
    }
  }

  int below(size_t bound) { return static_cast<int>(random_() % bound); }

 private:
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  int64_t number() {
    using Limits = std::numeric_limits<int64_t>;
    return below(12) == 0 ? pick<int64_t>({Limits::min(), Limits::max(), 1LL << 40, -(1LL << 40), 1LL << 31})
                          : pick<int64_t>({-2, -1, 0, 0, 1, 1, 1, 2, 2, 3});
  }

  EValue* list(Values& values) {
    std::vector<EValue*> items(below(5));
    const bool tensors = below(3) == 0;
    for (EValue*& item : items) item = tensors ? tensor(values) : values.integer(number());
    return values.list(items);
  }

  /// With room to grow, in case it is taken as an output.
  EValue* tensor(Values& values) {
    Shape shape;
    for (int rank = below(6); rank > 0; --rank) shape.push_back(pick({0, 1, 1, 2, 2, 2, 2, 2, 3, 4}));
    const DType dtype = pick({f32, f32, f32, i64, i64, i64, boolean, f64, f16, u8, i32});
    const Elements elements = {0, 1, static_cast<double>(number()), below(9) == 0 ? NAN : 1};
    EValue* value = values.tensor(dtype, {std::max<int64_t>(shape.numel(), below(2) * 64)}, elements);
    EXPECT_TRUE(value->tensor().resize(shape).ok());
    return value;
  }

  std::mt19937 random_{1};
};

/// Replaces the argument that the kernel complained of, or else a random one, so that calls get past the first checks.
void improve(std::vector<EValue*>& args, const Status& status, Arguments& random, Values& values) {
  const std::string message(status.message());
  if (message.find("a slot for the result") != std::string::npos) return args.push_back(random.any(values));
  const int index = message.starts_with("argument ") ? std::stoi(message.substr(9)) : random.below(args.size());
  args[index] = random.below(6) == 0 ? args[random.below(args.size())] : random.any(values);
}

TEST_F(Kernels, HostileArgumentsGetAStatus) {
  Arguments random;
  size_t succeeded = 0;
  for (const Kernel& kernel : all_kernels()) {
    Values values;
    std::vector<EValue*> args;
    bool ever = false;
    for (int attempt = 0; attempt < 600; ++attempt) {
      const Status status = call(kernel, args);
      ever |= status.ok();
      ASSERT_TRUE(status.ok() || !status.message().empty()) << kernel.name;
      improve(args, status, random, values);
    }
    succeeded += ever ? 1 : 0;
  }
  EXPECT_GT(succeeded, all_kernels().size() / 2) << "the arguments are too wild to reach the kernels' loops";
}

}  // namespace
}  // namespace taper::kernels
