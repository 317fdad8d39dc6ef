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

TEST_F(Kernels, IntegerDivisionNeverTraps) {
  for (const char* name : {"aten::floor_divide.out", "aten::remainder.Tensor_out", "aten::fmod.Tensor_out"}) {
    EXPECT_EQ(call(name, {tensor(i32, {2}, {1}), tensor(i32, {2}, {1, 0}), output(i32)}).message(),
              "integer division by zero");
    EXPECT_TRUE(call(name, {tensor(i64, {1}, {-0x1p63}), tensor(i64, {1}, {-1}), output(i64)}).ok());
  }
  EXPECT_EQ(call("executorch_prim::mod.int", {integer(1), integer(0), integer(0)}).message(), "division by zero");
}

TEST_F(Kernels, SizeArithmeticFloorsAsPythonDoes) {
  EValue* result = integer(0);
  ASSERT_TRUE(call("executorch_prim::mod.int", {integer(-3), integer(4), result}).ok());
  EXPECT_EQ(result->integer(), 1);
  ASSERT_TRUE(call("executorch_prim::floordiv.Scalar", {integer(-3), integer(4), result}).ok());
  EXPECT_EQ(result->integer(), -1);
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
