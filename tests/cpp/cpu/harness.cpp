#include "cpu/harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>

#include "taper/base/element.h"
#include "taper/cpu/blob.h"
#include "taper/cpu/machine.h"
#include "taper/support/text.h"

namespace taper::cpu {

extern const Kernels avx512_stand_in_kernels;
extern const DotKernels avx512_vnni_stand_in_dot;

namespace {

GuardedMemory stored_as(DType dtype, const Array& array) {
  GuardedMemory memory(array.values.size() * size_of(dtype));
  for (size_t i = 0; i < array.values.size(); ++i) store_element(memory.bytes().data(), dtype, i, array.values[i]);
  return memory;
}

/// Hands out guarded blocks full of NaN, so that a result made from memory that was never written shows.
class GuardedAllocator final : public Allocator {
 public:
  explicit GuardedAllocator(bool aligned) : aligned_(aligned) {}

  void* allocate(size_t bytes, size_t alignment) override {
    const std::span<std::byte> block = blocks_.emplace_back(aligned_ ? align_up(bytes, alignment) : bytes).bytes();
    return std::memset(block.data(), 0xff, block.size());
  }
  void release(void* /*block*/) override {}

 private:
  bool aligned_;
  std::vector<GuardedMemory> blocks_;
};

std::vector<const Kernels*> tested_kernels() {
  std::vector<const Kernels*> tables = runnable_kernels();
#if defined(__x86_64__) && !defined(TAPER_NO_STAND_IN)
  static const Kernels vnni = with_dot(avx512_stand_in_kernels, avx512_vnni_stand_in_dot, "avx512_vnni_stand_in");
  tables.insert(tables.end(), {&avx512_stand_in_kernels, &vnni});
#endif
  return tables;
}

}  // namespace

GuardedMemory::GuardedMemory(size_t bytes) {
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = align_up(bytes, page);
  void* start = mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mapping_.reset(start, [=](void* mapping) { munmap(mapping, usable + page); });
  std::byte* end = static_cast<std::byte*>(start) + usable;
  mprotect(end, page, PROT_NONE);
  bytes_ = {end - bytes, bytes};
}

Array Model::random(const Shape& shape) {
  return generate(shape, [this](const Shape& /*index*/) { return static_cast<double>(random_() >> 8) * 0x1p-23 - 1; });
}

ValueId Model::input(Array array, DType dtype) {
  const Shape shape = inputs.emplace_back(std::move(array)).shape;
  return graph.add(Input{dtype, {shape.begin(), shape.end()}});
}

ValueId Model::weight(Array array, DType dtype) {
  const std::string key = std::to_string(weights.size());
  const Bytes bytes = stored_.emplace(key, stored_as(dtype, array)).first->second.bytes();
  const Shape shape = (weights[key] = std::move(array)).shape;
  return graph.add(Weight{dtype, {shape.begin(), shape.end()}, key, bytes});
}

ValueId Model::channels_last_input(const Shape& shape) {
  return add(Permute{{0, 3, 1, 2}}, {input({shape[0], shape[2], shape[3], shape[1]})});
}

std::optional<Bytes> Model::find(std::string_view key) const {
  const auto found = stored_.find(key);
  return found != stored_.end() ? std::optional<Bytes>(found->second.bytes()) : std::nullopt;
}

Loaded::Loaded(Engine& engine, const Model& model, bool static_shapes)
    : engine_(engine), model_(model), delegate_(nullptr) {
  HeapAllocator unused;
  delegate_ = engine.load({write_blob(model.graph), model, {}, static_shapes}, unused);
}

Loaded::~Loaded() {
  if (delegate_.ok()) engine_.unload(*delegate_);
}

Result<std::vector<Array>> Loaded::run(runtime::Tracer* tracer) {
  TAPER_TRY(status());
  std::vector<GuardedMemory> memory;
  std::deque<Tensor> tensors;
  std::deque<EValue> values;
  for (const Node& node : model_.graph.nodes) {
    const auto* input = std::get_if<Input>(&node.op);
    if (input == nullptr) continue;
    const Array& array = model_.inputs[tensors.size()];
    const std::span<std::byte> bytes = memory.emplace_back(stored_as(input->dtype, array)).bytes();
    values.emplace_back(&tensors.emplace_back(input->dtype, array.shape, bytes.data(), bytes.size()));
  }
  for (int64_t size : model_.graph.example_sizes) values.emplace_back(size);
  GuardedAllocator allocator(false);
  for (size_t i = 0; i < model_.graph.outputs.size(); ++i) {
    tensors.emplace_back().allow_growth(allocator);
    values.emplace_back(&tensors.back());
  }
  std::vector<EValue*> args;
  for (EValue& value : values) args.push_back(&value);
  TAPER_TRY((*delegate_)->run(args, tracer));

  std::vector<Array> outputs;
  for (size_t i = model_.inputs.size(); i < tensors.size(); ++i) {
    const float* data = tensors[i].data<float>();
    outputs.push_back({tensors[i].shape(), {data, data + tensors[i].numel()}});
  }
  return outputs;
}

testing::AssertionResult is_close(const Array& found, const Array& expected, double tolerance) {
  if (!(found.shape == expected.shape)) {
    return testing::AssertionFailure() << "expected " << to_string(expected.shape) << ", found "
                                       << to_string(found.shape);
  }
  double largest = 0;
  for (double value : expected.values) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (size_t i = 0; i < found.values.size(); ++i) {
    const double x = found.values[i];
    const double y = expected.values[i];
    if (x == y || (std::isnan(x) && std::isnan(y)) || std::abs(x - y) <= tolerance * largest) continue;
    return testing::AssertionFailure() << "element " << i << " of " << to_string(found.shape) << " is " << x << ", not "
                                       << y << ", off by " << std::abs(x - y) / largest << " of the largest";
  }
  return testing::AssertionSuccess();
}

std::vector<Array> EachIsa::run(Model& model) {
  if (model.graph.outputs.empty()) model.graph.outputs = {static_cast<ValueId>(model.graph.nodes.size() - 1)};
  const auto run_on = [&](int threads) {
    GuardedAllocator allocator(true);
    Engine engine(allocator, {threads, GetParam()});
    log_ = {};
    const Result<std::vector<Array>> outputs = Loaded(engine, model).run(&log_);
    EXPECT_TRUE(outputs.ok()) << outputs.status().message();
    return outputs.ok() ? *outputs : std::vector<Array>(model.graph.outputs.size());
  };
  std::vector<Array> alone = run_on(1);
  const std::vector<Array> shared = run_on(3);
  for (size_t i = 0; i < alone.size(); ++i) EXPECT_TRUE(is_close(shared[i], alone[i], 0)) << "on three threads";
  return alone;
}

void EachIsa::expect_right(Model& model, double tolerance) {
  const std::vector<Array> found = run(model);
  const std::vector<Array> expected = evaluate(model.graph, model.inputs, model.weights);
  for (size_t i = 0; i < found.size(); ++i) EXPECT_TRUE(is_close(found[i], expected[i], tolerance)) << "output " << i;
}

int64_t EachIsa::steps_named(std::string_view kernel) const {
  return std::count(log_.kernels.begin(), log_.kernels.end(), kernel);
}

INSTANTIATE_TEST_SUITE_P(Kernels, EachIsa, testing::ValuesIn(tested_kernels()),
                         [](const auto& table) { return table.param->name; });

}  // namespace taper::cpu
