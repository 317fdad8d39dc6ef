// The nodes that ExecuTorch's exporter no longer writes, and blobs that nothing should write.
#include <gtest/gtest.h>

#include <map>

#include "taper/backends/xnnpack/format/blob.h"
#include "taper/backends/xnnpack/run/loader.h"
#include "taper/support/heap_allocator.h"

namespace taper::backends::xnnpack {
namespace {

using Floats = std::vector<float>;

class Xnnpack : public testing::Test, runtime::NamedData {
 protected:
  Id value(const Sizes& dims, const Encoding& encoding = {}) {
    graph.values.push_back({encoding, dims});
    return graph.values.size() - 1;
  }

  Id constant(const Sizes& dims, const Floats& numbers, const Encoding& encoding = {}) {
    const Id id = value(dims, encoding);
    graph.values[id].data =
        SharedBytes::of(HostTensor::from_values<float>(*dtype_of(encoding.type), {std::ssize(numbers)}, numbers));
    return id;
  }

  Id add(Node node, const Sizes& dims, const Encoding& encoding = {}) {
    node.output = value(dims, encoding);
    graph.nodes.push_back(node);
    graph.outputs = {node.output};
    return node.output;
  }

  std::vector<std::byte> blob() {
    return write_blob(graph, [&](const SharedBytes& data) {
      return weights_.emplace(std::to_string(weights_.size()), data).first->first;
    });
  }

  /// Runs a blob with one input, shaped like the graph's, and one small output.
  Result<Floats> run(Bytes bytes, Floats input) {
    Floats output(64);
    Tensor x(DType::f32, shape_of(graph.values[graph.inputs.front()]), input.data(), input.size() * sizeof(float));
    Tensor y(DType::f32, {0}, output.data(), output.size() * sizeof(float));
    std::array slots{EValue(&x), EValue(&y)};
    const std::array args{&slots.front(), &slots.back()};
    TAPER_ASSIGN(runtime::Delegate* const delegate, loader_.load({bytes, *this, args}, allocator_));
    const Status status = delegate->run(args, nullptr);
    loader_.unload(delegate);
    TAPER_TRY(status);
    output.resize(y.numel());
    return output;
  }

  std::string refusal() { return std::string(run(blob(), Floats(64)).status().message()); }

  Graph graph;

 private:
  /// Refuses what a damaged size may ask for.
  class SmallHeap final : public Allocator {
   public:
    void* allocate(size_t bytes, size_t alignment) override {
      return bytes < 1 << 22 ? heap_.allocate(bytes, alignment) : nullptr;
    }
    void release(void* block) override { heap_.release(block); }

   private:
    HeapAllocator heap_;
  };

  std::optional<Bytes> find(std::string_view key) const override {
    const auto found = weights_.find(std::string(key));
    return found == weights_.end() ? std::nullopt : std::optional(found->second.bytes);
  }
  void done_with(Bytes /*bytes*/) const override {}

  std::map<std::string, SharedBytes> weights_;
  SmallHeap allocator_;
  cpu::Engine engine_{allocator_, {.threads = 1}};
  XnnpackLoader loader_{engine_};
};

TEST_F(Xnnpack, AttentionScalesEachChannelAndAddsTheMask) {
  graph.inputs = {value({1, 1, 1, 2})};
  const Id key = constant({1, 1, 3, 2}, {1, 0, 0, 1, 5, 5}), values = constant({1, 1, 3, 1}, {4, 8, 100});
  const Id scale = constant({2}, {0, std::log(3.0F)}), mask = constant({1, 3}, {0, 0, -INFINITY});
  add({Op::attention, {graph.inputs[0], key, values, scale, mask}}, {1, 1, 1, 1});
  const Result<Floats> result = run(blob(), {1, 1});
  ASSERT_TRUE(result.ok()) << result.status().message();
  EXPECT_NEAR(result->at(0), (1 * 4 + 3 * 8) / 4.0, 1e-5);
}

TEST_F(Xnnpack, ScalesThatManyValuesShareCannotMultiplyMemory) {
  const Floats scales(4096, 1);
  // As if from another file. The memory between the two must not count.
  const std::array<float, 4096> far_away{};
  const auto read_with = [&](size_t values) {
    Encoding encoding{Datatype::qcint8};
    encoding.scales = scales;
    while (graph.values.size() < values) graph.outputs.push_back(value({4096}, encoding));
    size_t stored = 0;
    const std::vector<std::byte> bytes =
        write_blob(graph, [&](const SharedBytes& /*data*/) { return stored++ == 0 ? "far" : "shared"; });
    const auto find = [&](std::string_view key) {
      return std::as_bytes(key == "far" ? std::span<const float>(far_away) : std::span(scales));
    };
    return read_blob(bytes, find).status();
  };
  EXPECT_TRUE(read_with(500).ok());
  EXPECT_NE(read_with(700).message().find("times over"), std::string_view::npos);
}

TEST_F(Xnnpack, ArgMaxPoolingGivesValuesButNoIndices) {
  graph.inputs = {value({1, 1, 4, 1})};
  const Id indices = value({1, 1, 2, 1}, {Datatype::int32});
  add({.op = Op::argmax_pooling, .inputs = graph.inputs, .window = {.size = {1, 2}}, .indices = indices}, {1, 1, 2, 1});
  const Result<Floats> result = run(blob(), {1, 7, 5, 2});
  ASSERT_TRUE(result.ok()) << result.status().message();
  EXPECT_EQ(*result, (Floats{7, 5}));
  graph.outputs = {indices};
  EXPECT_EQ(refusal(), "XNNPACK delegate: the CPU engine does not compute the indices of argmax pooling");
}

TEST_F(Xnnpack, NamesWhatIsWrongWithANode) {
  graph.inputs = {value({2, 2})};
  add({Op::transpose, graph.inputs, {0, 0}}, {2, 2});
  EXPECT_EQ(refusal(), "XNNPACK delegate: node 0 (transpose): expected an order of 2 axes");
  graph.nodes[0].flags = 4;
  EXPECT_EQ(refusal(), "XNNPACK delegate: node 0 (transpose): its flags, 4, are unknown");
  graph.nodes[0] = {.op = Op::abs, .inputs = graph.outputs, .output = graph.outputs[0]};
  EXPECT_EQ(refusal(), "XNNPACK delegate: node 0 (abs): value 1 is used before it is computed");
  graph.nodes[0].inputs = {constant({2, 2}, {1, 2, 3})};
  EXPECT_EQ(refusal(), "XNNPACK delegate: value 2: constant 1 is shorter than 16 bytes");
}

TEST_F(Xnnpack, ADamagedBlobIsRefusedOrRuns) {
  const Encoding bytes{Datatype::qint8, {0.5F}, 1};
  const Sizes image{1, 2, 2, 2};
  graph.inputs = {value(image)};
  Id x = add({Op::transpose, graph.inputs, {0, 2, 3, 1}}, image);
  x = add({Op::convert, {x}}, image, bytes);
  const Id filter = constant({2, 1, 1, 2}, {1, 2, 3, 4}, {Datatype::qcint8, {1, 2}});
  const Window window{.size = {1, 1}, .group_inputs = 2, .group_outputs = 2};
  x = add({.op = Op::convolution, .inputs = {x, filter, no_id}, .window = window, .low = 0}, image, bytes);
  x = add({Op::convert, {x}}, image);
  x = add({Op::pad, {x}, {0, 1, 0, 0}, {0, 0, 0, 0}}, {1, 3, 2, 2});
  x = add({Op::slice, {x}, {0, 1, 0, 0}, {1, 2, 2, 2}}, image);
  x = add({Op::concatenate2, {x, x}, {1}}, {1, 4, 2, 2});
  x = add({Op::global_average_pooling, {x}}, {1, 2});
  x = add({Op::reshape, {x}, {0, 1}}, {2, 1});
  add({Op::add, {x, constant({1}, {1})}}, {2, 1});
  const std::vector<std::byte> intact = blob();
  const Result<Floats> result = run(intact, Floats(8, 1));
  ASSERT_TRUE(result.ok()) << result.status().message();
  EXPECT_EQ(*result, (Floats{4, 15}));

  size_t refused = 0;
  for (size_t at = 0; at < intact.size(); ++at) {
    for (const int bits : {0x01, 0x04, 0xff}) {
      std::vector<std::byte> damaged = intact;
      damaged[at] ^= static_cast<std::byte>(bits);
      refused += run(damaged, Floats(8, 1)).ok() ? 0 : 1;
    }
  }
  EXPECT_GT(refused, intact.size());
  for (size_t size = 0; size < intact.size(); ++size) EXPECT_FALSE(run(Bytes(intact).first(size), Floats(8)).ok());
}

}  // namespace
}  // namespace taper::backends::xnnpack
