#include "taper/backends/neutron/host/call.h"

#include <cstring>

#include "taper/support/text.h"

namespace taper::backends::neutron {
namespace {

/// Kernels keep up to eight bytes of their own for each element. The NPU has a few megabytes in all.
constexpr size_t most_bytes = size_t{1} << 28;

size_t checked_bytes(const tflite::Tensor& tensor) {
  const std::optional<size_t> bytes =
      tensor.shape.size() <= max_rank ? Shape(tensor.shape).checked_bytes(size_of(tensor.dtype)) : std::nullopt;
  require(bytes && *bytes > 0 && *bytes <= most_bytes, "a tensor has the shape [{}]", join(tensor.shape));
  return *bytes;
}

void require_activation(const tflite::Tensor& tensor) {
  const auto& [scales, zero_point, axis] = tensor.quantization;
  require(tensor.dtype == DType::i8 && scales.size() == 1 && scales[0] > 0 && std::isfinite(scales[0]) &&
              zero_point >= INT8_MIN && zero_point <= INT8_MAX,
          "expected an int8 tensor with one scale and one zero point");
}

void require_elements(const tflite::Tensor& tensor) {
  require(tensor.data.bytes.size() == checked_bytes(tensor), "a constant of the shape [{}] has {} bytes",
          join(tensor.shape), tensor.data.bytes.size());
}

const tflite::Tensor& only_result(const tflite::Model& model, const tflite::Operator& op) {
  require(op.outputs.size() == 1, "expected one result, found {}", op.outputs.size());
  const tflite::Tensor& result = model.tensors[op.outputs[0]];
  checked_bytes(result);
  require_activation(result);
  return result;
}

}  // namespace

void Memory::allocate(tflite::Id id) {
  const tflite::Tensor& tensor = model_.tensors[id];
  require(tensors_[id].empty() && tensor.data.bytes.empty(), "tensor {} is written twice", id);
  require_activation(tensor);
  const size_t bytes = checked_bytes(tensor);
  void* block = blocks_.allocate(bytes, buffer_alignment);
  require(block, "no memory for a tensor of the shape [{}]", join(tensor.shape));
  tensors_[id] = {static_cast<int8_t*>(block), bytes};
}

Call::Call(const tflite::Model& model, const tflite::Operator& op, Memory& memory)
    : model_(model), op_(op), result_(only_result(model, op)), memory_(memory) {
  for (const tflite::Id id : op.inputs) {
    require(id >= 0, "an operand is absent");
    if (memory[id].empty()) require_elements(model.tensors[id]);
  }
  require(op.attributes.activation >= tflite::Activation::MIN && op.attributes.activation <= tflite::Activation::MAX,
          "its activation is unknown");
  memory.allocate(op.outputs[0]);
}

const tflite::Tensor& Call::input(size_t index) const {
  require(index < input_count(), "it has only {}", counted(input_count(), "operand"));
  return model_.tensors[op_.inputs[index]];
}

Operand Call::operand(size_t index) const {
  const tflite::Tensor& tensor = input(index);
  require_activation(tensor);
  const Bytes constant = tensor.data.bytes;
  return {tensor.shape, tensor.quantization.scale(), tensor.quantization.zero_point,
          constant.empty() ? memory_[op_.inputs[index]].data() : reinterpret_cast<const int8_t*>(constant.data())};
}

Operand Call::operand(size_t index, int64_t rank) const {
  require(std::ssize(input(index).shape) == rank, "operand {} is not of rank {}", index, rank);
  return operand(index);
}

Operand Call::operand_like_result(size_t index) const {
  require(input(index).quantization == result_.quantization, "operand {} is not quantized like the result", index);
  return operand(index);
}

const tflite::Tensor& Call::constant(size_t index, DType dtype, size_t rank) const {
  const tflite::Tensor& tensor = input(index);
  require(tensor.dtype == dtype && tensor.shape.size() == rank && !tensor.data.bytes.empty(),
          "operand {} is not a constant {} tensor of rank {}", index, dtype, rank);
  return tensor;
}

Sizes Call::integers(size_t index) const {
  const Bytes bytes = constant(index, DType::i32, input(index).shape.size()).data.bytes;
  std::vector<int32_t> numbers(bytes.size() / sizeof(int32_t));
  std::memcpy(numbers.data(), bytes.data(), bytes.size());
  return {numbers.begin(), numbers.end()};
}

Sizes Call::integers(size_t index, int64_t count) const {
  Sizes numbers = integers(index);
  require(std::ssize(numbers) == count, "operand {} has {} elements, not {}", index, numbers.size(), count);
  return numbers;
}

Target Call::target(const Sizes& shape) const {
  require(shape == result_.shape, "its result has the shape [{}], not [{}]", join(result_.shape), join(shape));
  const auto [low, high] = tflite::bounds_of(op_.attributes.activation, result_.quantization);
  return {result_.quantization.scale(), result_.quantization.zero_point, low, high, memory_[op_.outputs[0]].data()};
}

Offsets broadcast_offsets(const Sizes& from, const Sizes& shape) {
  require(from.size() <= shape.size(), "[{}] does not broadcast to [{}]", join(from), join(shape));
  Sizes sizes(shape.size() - from.size(), 1);
  sizes.insert(sizes.end(), from.begin(), from.end());
  const Shape strides = Shape(sizes).contiguous_strides();
  Offsets offsets(shape.size());
  for (int axis = 0; axis < strides.rank(); ++axis) {
    require(sizes[axis] == 1 || sizes[axis] == shape[axis], "[{}] does not broadcast to [{}]", join(from), join(shape));
    for (int64_t i = 0; i < shape[axis]; ++i) offsets[axis].push_back(sizes[axis] == 1 ? 0 : i * strides[axis]);
  }
  return offsets;
}

}  // namespace taper::backends::neutron
