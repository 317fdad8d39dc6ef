// The heap must not grow, as the C library counts it. That also finds memory that is still reachable.

#include <gtest/gtest.h>
#include <malloc.h>

#include "programs/programs.h"
#include "taper/c/taper.h"

namespace taper::testing {
namespace {

/// Room for the blocks that malloc keeps for reuse. The smallest block, lost once in 500 calls, is more than this.
constexpr int64_t slack = 64 << 10;

template <class Work>
int64_t heap_growth(int rounds, const Work& work) {
  const auto in_use = [] {
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
  };
  for (int round = 0; round < 1000; ++round) work(round);
  const int64_t before = in_use();
  for (int round = 0; round < rounds && !::testing::Test::HasFailure(); ++round) work(round);
  return in_use() - before;
}

using Owned = std::unique_ptr<taper_session, decltype(&taper_free)>;

Owned load(const SharedBytes& file) {
  const taper_options options{.struct_size = sizeof(options), .threads = 2};
  taper_session* session = nullptr;
  EXPECT_EQ(taper_load_memory(file.bytes.data(), file.bytes.size(), &options, &session), TAPER_OK);
  return {session, taper_free};
}

taper_status call(taper_session* session, const Shape& shape) {
  static const float zeros[1024] = {};
  taper_method* method = nullptr;
  EXPECT_EQ(taper_find_method(session, nullptr, &method), TAPER_OK);
  EXPECT_EQ(taper_bind_input(method, 0, TAPER_FLOAT32, shape.rank(), shape.begin(), zeros, shape.numel() * 4),
            TAPER_OK);
  return taper_run(method);
}

TEST(Leaks, TheMeasureSeesASmallOne) {
  std::vector<std::unique_ptr<char>> kept;
  kept.reserve(4000);
  EXPECT_GT(heap_growth(3000, [&](int) { kept.push_back(std::make_unique<char>()); }), slack);
}

TEST(Leaks, AMillionCallsWithChangingSizesAndFailures) {
  const SharedBytes file = layers(4);
  const Owned session = load(file);
  const auto work = [&](int round) {
    ASSERT_EQ(call(session.get(), {1 + round / 100 % 5, 4}), TAPER_OK) << taper_last_error();
    ASSERT_EQ(round % 100 == 0 ? call(session.get(), {65, 4}) : TAPER_FAILED, TAPER_FAILED);
  };
  EXPECT_LT(heap_growth(1'000'000, work), slack);
}

TEST(Leaks, AMillionCallsWithState) {
  const SharedBytes file = accumulator();
  const Owned session = load(file);
  EXPECT_LT(heap_growth(1'000'000, [&](int) { ASSERT_EQ(call(session.get(), {2}), TAPER_OK); }), slack);
}

TEST(Leaks, LoadingAndCloning) {
  const SharedBytes files[] = {layers(4), layers(4, "xnnpack")};
  const Owned lasting[] = {load(files[0]), load(files[1])};
  const auto work = [&](int round) {
    const Owned brief = load(files[round % 2]);
    taper_session* clone = nullptr;
    ASSERT_EQ(taper_clone(lasting[round % 2].get(), &clone), TAPER_OK);
    EXPECT_EQ(call(clone, {3, 4}), TAPER_OK);
    taper_free(clone);
  };
  EXPECT_LT(heap_growth(3000, work), slack);
}

}  // namespace
}  // namespace taper::testing
