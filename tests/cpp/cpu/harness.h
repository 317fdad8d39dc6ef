#pragma once

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "cpu/reference.h"
#include "taper/cpu/engine.h"
#include "taper/cpu/simd/kernels.h"
#include "taper/support/heap_allocator.h"
#include "taper/support/host_tensor.h"

namespace taper::cpu {

/// Memory that ends at a page which may not be touched, so that reading or writing past it crashes.
class GuardedMemory {
 public:
  explicit GuardedMemory(size_t bytes);
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::shared_ptr<void> mapping_;
  std::span<std::byte> bytes_;
};

/// A graph with its weights and the inputs to run it on.
class Model final : public runtime::NamedData {
 public:
  Graph graph;
  std::vector<Array> inputs;
  std::map<std::string, Array> weights;
  /// The bytes that the engine has said it is done with.
  mutable size_t released_bytes = 0;

  /// Uniform from -1 to 1.
  Array random(const Shape& shape);
  ValueId input(Array array, DType dtype = DType::f32);
  ValueId input(const Shape& shape) { return input(random(shape)); }
  ValueId weight(Array array, DType dtype = DType::f32);
  ValueId weight(const Shape& shape) { return weight(random(shape)); }
  ValueId add(Op op, std::vector<ValueId> operands) { return graph.add(std::move(op), std::move(operands)); }
  void keep(ValueId output) { graph.outputs.push_back(output); }
  /// An image that reaches its user in the channels-last layout.
  ValueId channels_last_input(const Shape& shape);

  std::optional<Bytes> find(std::string_view key) const override;
  void done_with(Bytes bytes) const override { released_bytes += bytes.size(); }

 private:
  std::mt19937 random_{1};
  std::map<std::string, GuardedMemory, std::less<>> stored_;
};

inline Sliding sliding(int64_t stride, int64_t padding, int64_t dilation = 1) {
  return {{stride, stride}, {dilation, dilation}, {padding, padding}, {padding, padding}};
}

/// Lists the kernels that ran, without their instruction set.
struct StepLog final : runtime::Tracer {
  std::vector<std::string> kernels;
  std::vector<std::vector<uint32_t>> nodes;
  std::map<uint32_t, HostTensor> values;

  void begin_instruction(uint32_t /*index*/) override {}
  void end_instruction(uint32_t /*index*/, EValue::List /*args*/) override {}
  void begin_step() override {}
  void end_step(const runtime::DelegateStep& step) override {
    kernels.emplace_back(step.kernel.substr(0, step.kernel.rfind(' ')));
    nodes.emplace_back(step.nodes.begin(), step.nodes.end());
  }
  bool wants_values() const override { return true; }
  void value(uint32_t debug_id, const StridedView& view) override { values[debug_id] = HostTensor::copy_of(view); }
};

/// A model loaded into an engine, by way of its blob.
class Loaded {
 public:
  Loaded(Engine& engine, const Model& model, bool static_shapes = true);
  Loaded(const Loaded&) = delete;
  ~Loaded();

  const Status& status() const { return delegate_.status(); }
  /// On the model's present inputs and example sizes. The outputs are float32.
  Result<std::vector<Array>> run(runtime::Tracer* tracer = nullptr);

 private:
  Engine& engine_;
  const Model& model_;
  Result<runtime::Delegate*> delegate_;
};

/// Each element is within `tolerance` of the largest expected one, or is the same NaN or infinity.
testing::AssertionResult is_close(const Array& found, const Array& expected, double tolerance);

/// Runs once for each table of kernels that dispatch could pick here, and for a stand-in for AVX-512.
class EachIsa : public testing::TestWithParam<const Kernels*> {
 protected:
  /// The model's last value, or its outputs if it has any, which must be the same bits on one thread and on three.
  std::vector<Array> run(Model& model);
  /// That, against the reference.
  void expect_right(Model& model, double tolerance = 2e-6);
  /// How many steps of that name the last model took.
  int64_t steps_named(std::string_view kernel) const;

 private:
  StepLog log_;
};

}  // namespace taper::cpu
