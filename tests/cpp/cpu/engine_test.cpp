// Loading, changing shapes, tracing, threads, and graphs and blobs that are wrong.
#include <sys/wait.h>

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <latch>

#include "cpu/harness.h"
#include "taper/cpu/blob.h"
#include "taper/cpu/machine.h"
#include "taper/cpu/thread_pool.h"
#include "taper/wire/cpu_blob_generated.h"

namespace taper::cpu {
namespace {

class CountingAllocator final : public Allocator {
 public:
  int allocations = 0;
  int releases = 0;

  /// Damaged graphs may ask for any amount.
  void* allocate(size_t bytes, size_t alignment) override {
    ++allocations;
    return bytes < (1 << 24) ? heap_.allocate(bytes, alignment) : nullptr;
  }
  void release(void* block) override {
    ++releases;
    heap_.release(block);
  }

 private:
  HeapAllocator heap_;
};

class EngineTest : public testing::Test {
 protected:
  CountingAllocator allocator_;
  Engine engine_{allocator_, {.threads = 1}};
  Model m_;

  void expect_right(Loaded& loaded) {
    const Result<std::vector<Array>> found = loaded.run();
    ASSERT_TRUE(found.ok()) << found.status().message();
    EXPECT_TRUE(is_close(found->at(0), evaluate(m_.graph, m_.inputs, m_.weights)[0], 2e-6));
  }

  Status load(Bytes blob) {
    const Result<runtime::Delegate*> delegate = engine_.load({blob, m_, {}}, allocator_);
    if (delegate.ok()) engine_.unload(*delegate);
    return delegate.status();
  }
};

testing::AssertionResult fails_with(const Status& status, std::string_view part) {
  if (!status.ok() && status.message().find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "expected '" << part << "' in '" << status.message() << "'";
}

TEST_F(EngineTest, NewShapesAreReplannedWithoutRepacking) {
  const Size length = m_.graph.add_size_argument(40);
  const ValueId y = m_.add(Linear{}, {m_.input({40, 6}), m_.weight({8, 6})});
  m_.keep(m_.add(Softmax{0}, {m_.add(Reshape{{{2}, length, {4}}}, {y})}));
  Loaded loaded(engine_, m_, false);
  EXPECT_EQ(m_.released_bytes, 8 * 6 * sizeof(float));
  const int at_load = allocator_.allocations;
  for (int64_t rows : {40, 3, 0, 17, 40, 900}) {
    m_.inputs[0] = m_.random({rows, 6});
    m_.graph.example_sizes[0] = rows;
    expect_right(loaded);
    EXPECT_EQ(allocator_.allocations, at_load + (rows > 40 ? 1 : 0));
  }
  EXPECT_EQ(m_.released_bytes, 8 * 6 * sizeof(float));

  m_.graph.example_sizes[0] = 5;
  EXPECT_TRUE(fails_with(loaded.run().status(), "cannot reshape [900, 8] to [2, 5, 4]"));
  m_.graph.example_sizes[0] = 900;
  expect_right(loaded);
}

TEST_F(EngineTest, DelegatesSharePackedWeightsUntilTheLastIsUnloaded) {
  m_.keep(m_.add(Linear{}, {m_.input({2, 6}), m_.weight({8, 6})}));
  auto first = std::make_unique<Loaded>(engine_, m_);
  const int after_first = allocator_.allocations;
  auto second = std::make_unique<Loaded>(engine_, m_);
  EXPECT_EQ(allocator_.allocations, after_first);
  first.reset();
  expect_right(*second);
  EXPECT_EQ(allocator_.releases, 0);
  second.reset();
  EXPECT_EQ(allocator_.releases, 1);
}

TEST_F(EngineTest, TracesStepsAndValuesInTheSourcesAxisOrder) {
  const ValueId conv = m_.add(Conv{}, {m_.channels_last_input({1, 5, 2, 3}), m_.weight({4, 5, 1, 1})});
  const ValueId relu = m_.add(Unary{UnaryKind::clamp, 0, INFINITY}, {conv});
  m_.keep(relu);
  for (ValueId id : {conv, relu}) {
    m_.graph.nodes[id].debug_id = 10 + id;
    m_.graph.nodes[id].value_debug_id = 20 + id;
  }
  StepLog log;
  const Array result = Loaded(engine_, m_).run(&log)->at(0);
  EXPECT_EQ(log.kernels, (std::vector<std::string>{"conv 1x1", "copy"}));
  EXPECT_EQ(log.nodes[0], (std::vector{10 + conv, 10 + relu}));
  ASSERT_EQ(log.values.size(), 1);
  const HostTensor& traced = log.values.at(20 + relu);
  EXPECT_TRUE(is_close({traced.shape(), {traced.data<float>(), traced.data<float>() + traced.numel()}}, result, 0));
}

TEST_F(EngineTest, RefusesAnIndexOutOfRange) {
  m_.keep(m_.add(Embedding{}, {m_.weight({5, 3}), m_.input(Array{{2}, {1, 5}}, DType::i64)}));
  EXPECT_TRUE(fails_with(Loaded(engine_, m_).run().status(), "index 5 is out of range for an axis of size 5"));
}

TEST_F(EngineTest, RefusesInvalidGraphs) {
  const ValueId image = m_.input({1, 4, 3, 3});
  const ValueId matrix = m_.weight({2, 4});
  const ValueId filters = m_.weight({2, 4, 5, 5});
  const ValueId flags = m_.input(m_.random({2}), DType::boolean);
  const std::pair<Node, std::string_view> cases[] = {
      {{Linear{}, {image, matrix}}, "expected [..., K] and [N, K]"},
      {{Linear{}, {image}}, "input 1 is missing"},
      {{Linear{}, {matrix, 4}}, "used before it is defined"},
      {{Conv{}, {image, filters}}, "does not fit an input"},
      {{Conv{sliding(0, 2)}, {image, filters}}, "out of range"},
      {{Unary{}, {flags}}, "expected float32"},
      {{Binary{}, {image, matrix}}, "cannot broadcast"},
      {{Permute{{0, 0}}, {matrix}}, "listed twice"},
      {{Slice{1, {2}, {3}}, {matrix}}, "cannot take 3 elements"},
      {{Expand{{{1 << 30}, {1 << 30}, {2}, {4}}}, {matrix}}, "no tensor can have"},
      {{Reshape{{{7, true}}}, {matrix}}, "no size argument 7"},
      {{Quantize{1, 200}, {matrix}}, "does not fit int8"},
      {{Weight{DType::f32, {9}, "0"}}, "has only 32 bytes"},
      {{Weight{DType::f32, {1}, "absent"}}, "'absent' is not in the program"},
  };
  m_.keep(m_.add(Scalar{}, {}));
  for (const auto& [node, message] : cases) {
    m_.graph.nodes.back() = node;
    EXPECT_TRUE(fails_with(load(write_blob(m_.graph)), message));
  }
}

TEST_F(EngineTest, RefusesANewerBlobByItsVersion) {
  flatbuffers::FlatBufferBuilder builder;
  const std::vector<flatbuffers::Offset<wire::Node>> nodes;
  wire::FinishGraphBuffer(builder, wire::CreateGraphDirect(builder, blob_version + 1, &nodes));
  const Bytes blob = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
  EXPECT_TRUE(fails_with(load(blob), "format version " + std::to_string(blob_version + 1)));
}

TEST_F(EngineTest, DamagedBlobsAreRefusedOrRun) {
  ValueId x = m_.add(Conv{sliding(2, 1)}, {m_.input({1, 2, 4, 4}), m_.weight({3, 2, 3, 3})});
  x = m_.add(Conv{sliding(1, 1), 3}, {x, m_.weight({3, 1, 3, 3})});
  x = m_.add(TransposedConv{sliding(2, 0)}, {x, m_.weight({3, 2, 2, 2})});
  x = m_.add(Pool{Reduction::mean, {2, 2}}, {m_.add(Resize{Resize::Mode::bilinear, {{{5}, {3}}}}, {x})});
  x = m_.add(Attention{}, {m_.add(Slice{2, {1}, {2}}, {x}), x, x});
  m_.keep(m_.add(Reduce{Reduction::sum, {1}}, {m_.add(Dequantize{}, {m_.add(Quantize{}, {x})})}));
  const Graph intact = m_.graph;
  const std::vector<std::byte> blob = write_blob(intact);
  int ran = 0;
  for (size_t i = 0; i < blob.size(); ++i) {
    for (const std::byte flipped : {std::byte{1}, std::byte{6}, std::byte{0x80}}) {
      std::vector<std::byte> damaged = blob;
      damaged[i] ^= flipped;
      Result<Graph> graph = read_blob(damaged, m_);
      const auto is_input = [](const Node& node) { return std::holds_alternative<Input>(node.op); };
      if (!graph.ok() || std::count_if(graph->nodes.begin(), graph->nodes.end(), is_input) != 1) continue;
      m_.graph = *graph;
      ran += Loaded(engine_, m_).run().ok() ? 1 : 0;
    }
  }
  EXPECT_GT(ran, 100);
  EXPECT_TRUE(fails_with(load(Bytes(blob).first(blob.size() / 2)), "damaged"));
}

TEST(MaxIsa, CapsTheKernelsOrNamesTheChoices) {
  setenv("TAPER_MAX_ISA", "scalar", 1);
  EXPECT_STREQ((*best_kernels())->name, "scalar");
  setenv("TAPER_MAX_ISA", "mmx", 1);
  EXPECT_TRUE(fails_with(best_kernels().status(), "must be one of scalar"));
  unsetenv("TAPER_MAX_ISA");
  EXPECT_EQ(*best_kernels(), runnable_kernels().back());
}

TEST(Threads, RunEveryTaskOnceAndNeverShareAThreadNumber) {
  ThreadPool pool(5);
  std::atomic<bool> busy[5] = {};
  for (int job = 0; job < 500; ++job) {
    std::vector<int> runs(job % 23);
    pool.run(std::ssize(runs), [&](int64_t task, int thread) {
      EXPECT_FALSE(busy[thread].exchange(true));
      ++runs[task];
      if (job % 50 == 0) std::this_thread::yield();
      busy[thread] = false;
    });
    ASSERT_EQ(runs, std::vector<int>(runs.size(), 1));
  }
}

#ifdef __x86_64__  // The Arm tests run under QEMU, which cannot start a thread after such a fork.
TEST(Threads, APoolWorksAndEndsInAChildOfFork) {
  auto pool = std::make_unique<ThreadPool>(3);
  // A thread that is still starting may hold a lock, which the child would never get.
  std::latch started(3);
  pool->run(3, [&](int64_t /*task*/, int /*thread*/) { started.arrive_and_wait(); });
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    int64_t sum = 0;
    pool->run(10, [&](int64_t task, int /*thread*/) { sum += task; });
    // These threads get the stacks, and so the handles, of those that were not copied.
    const ThreadPool another(3);
    pool.reset();
    ::_exit(sum == 45 ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}
#endif

}  // namespace
}  // namespace taper::cpu
