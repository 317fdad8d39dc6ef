#include <algorithm>

#include "taper/backends/neutron/format/tflite.h"
#include "taper/formats/pte/copy_budget.h"
#include "taper/formats/pte/wire_access.h"
#include "taper/support/error.h"

namespace taper::backends::neutron::tflite {
namespace {

using pte::items;

DType dtype_of(wire::Type type) {
  switch (type) {
    case wire::Type::float32: return DType::f32;
    case wire::Type::int32: return DType::i32;
    case wire::Type::uint8: return DType::u8;
    case wire::Type::int64: return DType::i64;
    case wire::Type::int16: return DType::i16;
    case wire::Type::int8: return DType::i8;
  }
  refuse("a tensor has the unknown type {}", static_cast<int>(type));
}

Quantization quantization_of(const wire::Quantization* stored) {
  if (stored == nullptr) return {};
  const auto& scales = items(stored->scales());
  const int64_t zero_point = pte::has_index(stored->zero_points(), 0) ? pte::item_at(stored->zero_points(), 0) : 0;
  return {{scales.begin(), scales.end()}, static_cast<int32_t>(zero_point), stored->axis()};
}

Tensor tensor_of(const wire::Tensor& stored, const wire::Model& model) {
  require(stored.buffer() == 0 || pte::has_index(model.buffers(), stored.buffer()), "there is no buffer {}",
          stored.buffer());
  const std::span<const int32_t> shape = pte::span_of(stored.shape());
  return {{shape.begin(), shape.end()},
          dtype_of(stored.type()),
          quantization_of(stored.quantization()),
          {stored.buffer() == 0 ? Bytes() : pte::bytes_of(model.buffers()->Get(stored.buffer())->data())},
          std::string(pte::text_of(stored.name()))};
}

template <class Stored>
Attributes window_of(const Stored& stored) {
  Attributes attributes{stored.activation(), stored.padding(), {stored.stride_y(), stored.stride_x()}};
  if constexpr (std::is_same_v<Stored, wire::Pool>)
    attributes.window = {stored.height(), stored.width()};
  else
    attributes.dilation = {stored.dilation_y(), stored.dilation_x()};
  return attributes;
}

Attributes attributes_of(const wire::Operator& op) {
  if (const auto* stored = op.options_as_convolution()) return window_of(*stored);
  if (const auto* stored = op.options_as_depthwise()) return window_of(*stored);
  if (const auto* stored = op.options_as_pool()) return window_of(*stored);
  // Its table ends before the dilations.
  if (const auto* stored = op.options_as_transposed_convolution())
    return {stored->activation(), stored->padding(), {stored->stride_y(), stored->stride_x()}};
  for (const auto* stored :
       {op.options_as_fully_connected(), op.options_as_add(), op.options_as_sub(), op.options_as_mul()}) {
    if (stored != nullptr) return {stored->activation()};
  }
  for (const auto* stored : {op.options_as_softmax(), op.options_as_leaky_relu()}) {
    if (stored != nullptr) return {.factor = stored->value()};
  }
  if (const auto* stored = op.options_as_concatenation()) return {.axis = stored->axis()};
  if (const auto* stored = op.options_as_bilinear())
    return {.align_corners = stored->align_corners(), .half_pixel_centers = stored->half_pixel_centers()};
  return {};
}

}  // namespace

Model read(Bytes file) {
  const wire::Model* root =
      pte::has_magic(file, 4, wire::ModelIdentifier()) ? pte::verified_root<wire::Model>(file) : nullptr;
  require(root, "it is not a well-formed TFLite file");
  require(items(root->subgraphs()).size() == 1, "expected one subgraph, found {}", items(root->subgraphs()).size());
  const wire::Subgraph& graph = *root->subgraphs()->Get(0);
  pte::CopyBudget budget(file.size());
  const auto ids = [&](const flatbuffers::Vector<Id>* stored, bool may_be_absent = false) {
    check(budget.spend(stored));
    for (const Id id : items(stored))
      require(pte::has_index(graph.tensors(), id) || (may_be_absent && id == -1), "there is no tensor {}", id);
    return std::vector<Id>(items(stored).begin(), items(stored).end());
  };

  Model model{.inputs = ids(graph.inputs()), .outputs = ids(graph.outputs())};
  for (const wire::Tensor* tensor : items(graph.tensors())) {
    const Tensor& added = model.tensors.emplace_back(tensor_of(*tensor, *root));
    check(budget.spend(added.shape.size(), added.quantization.scales.size(), added.name.size()));
  }
  for (const wire::Operator* op : items(graph.operators())) {
    require(pte::has_index(root->codes(), op->code_index()), "there is no operator code {}", op->code_index());
    const wire::OperatorCode& code = *root->codes()->Get(op->code_index());
    check(budget.spend(code.custom_name()));
    model.operators.push_back({std::max(code.code(), static_cast<Op>(code.short_code())), ids(op->inputs(), true),
                               ids(op->outputs()), attributes_of(*op), std::string(pte::text_of(code.custom_name()))});
  }
  return model;
}

}  // namespace taper::backends::neutron::tflite
