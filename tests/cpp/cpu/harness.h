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
  ValueId weight(const Shape& shape);
  ValueId add(Op op, std::vector<ValueId> operands) { return graph.add(std::move(op), std::move(operands)); }
  /// An image that reaches its user in the channels-last layout.
  ValueId channels_last_input(const Shape& shape);

  std::optional<Bytes> find(std::string_view key) const override;
  void done_with(Bytes bytes) const override { released_bytes += bytes.size(); }

 private:
  std::mt19937 random_{1};
  std::map<std::string, GuardedMemory, std::less<>> stored_;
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
};

}  // namespace taper::cpu
