#include <gtest/gtest.h>

#include "expect_error.h"
#include "programs/programs.h"
#include "taper/session/session.h"

namespace taper::testing {
namespace {

using session::Session;

constexpr size_t megabyte = 1 << 20;

void expect_shared_weights(const SharedBytes& file, const HostTensor& input, size_t packed_bytes) {
  EXPECT_TRUE(fails_with("memory", [&] { Session(file, "tight", {.memory_limit = packed_bytes}).call({&input, 1}); }));

  // There is no room for a second copy.
  std::optional<Session> original(std::in_place, file, "original",
                                  session::SessionOptions{.memory_limit = 2 * packed_bytes});
  const HostTensor expected = original->call({&input, 1}).outputs.at(0);
  std::vector<Session> clones;
  clones.push_back(original->clone());
  clones.push_back(original->clone());
  original.reset();
  clones.push_back(clones.front().clone());
  for (Session& clone : clones)
    EXPECT_TRUE(text_of(clone.call({&input, 1}).outputs.at(0).bytes()) == text_of(expected.bytes()));
}

TEST(Clone, SharesPackedWeightsAndOutlivesTheOriginal) {
  for (const char* target : {"cpu", "xnnpack"}) {
    SCOPED_TRACE(target);
    expect_shared_weights(layers(1024, target), random_tensor(DType::f32, {2, 1024}, 0), 8 * megabyte);
  }
}

TEST(Clone, SharesWeightsThatAreConvertedAtLoad) {
  const SharedBytes file = compile_text(R"(
    graph(%x: float16[1, 512]) {
      %w: float16[512, 512] = constant [0.0]
      %y = aten.linear(%x, %w, none)
      return %y
    })",
                                        "xnnpack");
  expect_shared_weights(file, random_tensor(DType::f16, {1, 512}, 0), megabyte);
}

TEST(Clone, CountsAgainstTheOriginalsMemoryLimit) {
  const Session original(layers(64), "original", {.memory_limit = megabyte});
  std::vector<Session> clones;
  EXPECT_TRUE(fails_with("memory", [&] {
    while (clones.size() < 1000) clones.push_back(original.clone());
  }));
  clones.clear();
  EXPECT_NO_THROW(original.clone());
}

TEST(Clone, StartsFromTheInitialState) {
  Session original(accumulator(), "accumulator");
  const HostTensor input = HostTensor::from_values<int>(DType::f32, {2}, {{3, 4}});
  original.call({&input, 1});
  EXPECT_EQ(original.clone().call({&input, 1}).outputs.at(0).at(1), 4);
  EXPECT_EQ(original.call({&input, 1}).outputs.at(0).at(1), 8);
  EXPECT_FALSE(original.is_stateless());
  EXPECT_TRUE(Session(layers(4), "layers").is_stateless());
}

}  // namespace
}  // namespace taper::testing
