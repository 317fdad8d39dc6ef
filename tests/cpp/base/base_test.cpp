#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "taper/base/element.h"
#include "taper/base/tensor.h"
#include "taper/support/heap_allocator.h"
#include "taper/support/text.h"

namespace taper {
namespace {

TEST(Half, EveryFloat16SurvivesARoundTrip) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const auto value = static_cast<float>(std::bit_cast<Float16>(static_cast<uint16_t>(bits)));
    if (std::isnan(value)) continue;
    ASSERT_EQ(Float16(value).bits, bits);
  }
}

TEST(Half, RoundsToNearestEven) {
  EXPECT_EQ(static_cast<float>(Float16(2049.0F)), 2048.0F);
  EXPECT_EQ(static_cast<float>(Float16(2051.0F)), 2052.0F);
  EXPECT_EQ(static_cast<float>(Float16(65520.0F)), INFINITY);
  EXPECT_EQ(static_cast<float>(BFloat16(257.0F)), 256.0F);
  EXPECT_EQ(static_cast<float>(BFloat16(259.0F)), 260.0F);
}

TEST(Element, CastsAFloatToEveryUnsignedIntegerThatHoldsIt) {
  EXPECT_EQ(element_cast<uint64_t>(1e19), 10'000'000'000'000'000'000U);
  EXPECT_EQ(element_cast<uint32_t>(3e9F), 3'000'000'000U);
}

TEST(DType, PromotesAsPyTorchDoes) {
  EXPECT_EQ(promote_types(DType::u8, DType::i8), DType::i16);
  EXPECT_EQ(promote_types(DType::f16, DType::bf16), DType::f32);
  EXPECT_EQ(promote_types(DType::i64, DType::f16), DType::f16);
  EXPECT_EQ(promote_types(DType::boolean, DType::u8), DType::u8);
}

TEST(Status, BuildsItsMessageFromPieces) {
  const Status status = fail(Code::invalid_argument, "got ", DType::f32, Shape{2, -3}, " at ", INT64_MIN);
  EXPECT_EQ(status.within({"input ", 0}).message(), "input 0: got float32[2, -3] at -9223372036854775808");
}

TEST(Status, ShowsThatALongMessageWasCut) {
  const std::string longest(254, 'x');
  const Status status = fail(Code::unsupported, std::string_view(longest));
  EXPECT_EQ(status.message(), longest);
  EXPECT_EQ(status.within({"in"}).message(), "in: " + longest.substr(7) + "...");
}

TEST(Tensor, GrowsOnlyWhenAllowed) {
  float memory[4];
  Tensor tensor(DType::f32, {4}, memory, sizeof(memory));
  EXPECT_TRUE(tensor.resize({2, 2}).ok());
  EXPECT_FALSE(tensor.resize({5}).ok());
  HeapAllocator heap;
  tensor.allow_growth(heap);
  EXPECT_TRUE(tensor.resize({5}).ok());
  EXPECT_FALSE(tensor.resize({INT64_MAX, 0, 2}).ok());
}

TEST(Tensor, CopiesAnyLayoutToRowMajor) {
  const int32_t source[] = {0, 1, 2, 3, 4, 5};
  std::vector<int32_t> out(6);
  copy_dense({DType::i32, {3, 1, 2}, {1, 9, 3}, source}, out.data());
  EXPECT_EQ(out, (std::vector<int32_t>{0, 3, 1, 4, 2, 5}));
  copy_dense({DType::i32, {2, 3}, {0, 1}, source}, out.data());
  EXPECT_EQ(out, (std::vector<int32_t>{0, 1, 2, 0, 1, 2}));
}

TEST(Text, PrintsShapesAndSuggestions) {
  EXPECT_EQ(fmt::format("{} {}", DType::bf16, Shape{1, 2}), "bfloat16 [1, 2]");
  EXPECT_EQ(byte_count(13'900'000), "13.9 MB");
  EXPECT_EQ(did_you_mean("thread", std::vector<std::string>{"target", "threads"}), "; did you mean 'threads'?");
}

}  // namespace
}  // namespace taper
