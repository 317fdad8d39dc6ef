// Several threads on one program. tests/cpp/stress runs these again under ThreadSanitizer.

#include <gtest/gtest.h>

#include <future>

#include "programs/programs.h"
#include "taper/cpu/thread_pool.h"
#include "taper/session/session.h"

namespace taper::testing {
namespace {

using session::Session;

template <class Work>
void on_threads(int count, const Work& work) {
  std::vector<std::future<void>> threads;
  for (int index = 0; index < count; ++index) threads.push_back(std::async(std::launch::async, work, index));
  for (std::future<void>& thread : threads) thread.get();
}

std::string result_bytes(Session& session, const HostTensor& input) {
  return std::string(text_of(session.call_borrowed({&input, 1}).outputs.at(0).bytes()));
}

/// One thread calls the original while others clone it, call their clones and drop them. Each has a pool of its own.
void expect_clones_agree(const SharedBytes& file) {
  Session alone(file, "alone");
  const session::Port& port = alone.method().inputs.at(0);
  std::vector<HostTensor> inputs;
  std::vector<std::string> expected;
  for (const int rows : {1, 40, 7, 2}) {
    Shape shape = port.shape;
    if (port.dynamic) shape[0] = rows;
    expected.push_back(result_bytes(alone, inputs.emplace_back(random_tensor(port.dtype, shape, rows))));
  }

  Session original(file, "original", {.threads = 2});
  on_threads(4, [&](int thread) {
    for (int round = 0; round < 2; ++round) {
      std::optional<Session> clone;
      if (thread > 0) clone = original.clone();
      for (size_t step = 0; step < inputs.size(); ++step) {
        const size_t index = (step + thread) % inputs.size();
        EXPECT_TRUE(result_bytes(clone ? *clone : original, inputs[index]) == expected[index]) << "input " << index;
      }
    }
  });
}

TEST(Threads, ClonesReplanForTheirOwnSizes) { expect_clones_agree(layers(48)); }
TEST(Threads, ClonesOfAnXnnpackFile) { expect_clones_agree(layers(48, "xnnpack")); }
TEST(Threads, ClonesOfAFileOfPlainKernels) { expect_clones_agree(layers(16, "portable")); }
TEST(Threads, ClonesOfAConvolutionalNetwork) { expect_clones_agree(network("convnet")); }
TEST(Threads, ClonesOfAQuantizedNetwork) { expect_clones_agree(network("convnet", "int8")); }
TEST(Threads, ClonesOfADecoder) { expect_clones_agree(network("decoder")); }

TEST(Threads, EachCloneHasItsOwnState) {
  const Session original(accumulator(), "accumulator");
  on_threads(4, [&](int thread) {
    Session clone = original.clone();
    const HostTensor input = HostTensor::from_values<int>(DType::f32, {2}, {{thread, 1}});
    for (int call = 1; call <= 100; ++call) ASSERT_EQ(clone.call({&input, 1}).outputs.at(0).at(0), thread * call);
  });
}

TEST(Threads, APoolPublishesWhatEachJobWrote) {
  cpu::ThreadPool pool(4);
  std::vector<int> before(37), after(37);
  for (int job = 1; job <= 2000; ++job) {
    // Now and then the workers fall asleep.
    if (job % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    pool.run(std::ssize(after), [&](int64_t task, int) { after[task] = before[(task + job) % before.size()] + 1; });
    ASSERT_EQ(after, std::vector<int>(after.size(), job));
    std::swap(before, after);
  }
}

/// Misuse, which shows that ThreadSanitizer sees inside the library.
TEST(Threads, DISABLED_OneSessionOnTwoThreads) {
  Session session(accumulator(), "accumulator");
  const HostTensor input = random_tensor(DType::f32, {2}, 0);
  on_threads(2, [&](int) {
    for (int call = 0; call < 10000; ++call) session.call_borrowed({&input, 1});
  });
}

}  // namespace
}  // namespace taper::testing
