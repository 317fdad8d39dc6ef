#include "taper/backends/qnn/compile/limits.h"

#include <algorithm>

#include "taper/ir/sizes/bindings.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/core/attention.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/pooling.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/operand.h"
#include "taper/passes/rewrite.h"
#include "taper/support/text.h"

namespace taper::backends::qnn {
namespace {

void require_32_bits(const HostTensor& constant) {
  for (const int64_t value : std::span(constant.data<int64_t>(), constant.numel()))
    require(value == static_cast<int32_t>(value), "the NPU holds integers in 32 bits, and it has the constant {}",
            value);
}

/// The NPU's own cast takes a negative integer for false.
ir::Values compare_with_zero(const ir::Node& root) {
  const auto cast = root.as(ops::cast);
  if (!cast || cast->dtype != DType::boolean || !is_integer(cast->input.dtype())) return {};
  return {ops::compared(ops::ne, cast->input, 0)};
}

/// A query that sees no key gives zeros. The usual parts find those by an infinity, which the NPU does not have.
ir::Values mask_unseeing_queries(const ir::Node& root) {
  const auto args = root.as(ops::attention);
  if (!args || !args->mask || args->mask->dtype() != DType::boolean || args->mask->constant() != nullptr) return {};
  if (!is_static(args->query.shape()) || !is_static(args->key.shape()) || args->key.dim(2) == 0) return {};
  const ir::Value sees_a_key = ops::amax({ops::cast({*args->mask, args->query.dtype()}), {3}});
  return {ops::mul({root.op().decompose(root.arguments()).front(), sees_a_key})};
}

/// Where some windows count fewer elements than others, the NPU divides wrongly on long axes.
void check_average_pool(const ops::AvgPool& args) {
  constexpr int64_t longest_side = 64;
  if (!args.ceil_mode && (args.count_include_pad || args.padding == ir::Ints{0, 0})) return;
  require(std::max(args.input.dim(2).range().max, args.input.dim(3).range().max) <= longest_side,
          "the NPU's averages of partial windows are trusted only on sides of up to {}", longest_side);
}

/// Whether the index is a constant that lies inside an axis of this size.
bool is_known_inside(const ir::MaybeValue& index, const ir::Dim& size) {
  const HostTensor* known = index ? index->constant() : nullptr;
  return known != nullptr && size.is_static() &&
         std::ranges::all_of(std::span(known->data<int64_t>(), known->numel()),
                             [&](int64_t at) { return at >= -size.value() && at < size.value(); });
}

/// The provider gathers along only one axis, so two adjacent ones with constant indices are merged.
ir::Values merge_indexed_axes(const ir::Node& root) {
  auto args = root.as(ops::index);
  for (size_t axis = 0; args && axis + 1 < args->indices.size(); ++axis) {
    ir::Dims shape = args->input.shape();
    ir::MaybeValues& indices = args->indices;
    if (!is_known_inside(indices[axis], shape[axis]) || !is_known_inside(indices[axis + 1], shape[axis + 1])) continue;
    const auto from_start = [&](size_t at) { return ops::promoted(ops::remainder, *indices[at], shape[at].value()); };
    using ops::operator*, ops::operator+;
    indices[axis] = from_start(axis) * shape[axis + 1].value() + from_start(axis + 1);
    shape[axis] = shape[axis] * shape[axis + 1];
    indices.erase(indices.begin() + static_cast<ptrdiff_t>(axis) + 1);
    shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis) + 1);
    return {ops::index({ops::view({args->input, shape}), indices})};
  }
  return {};
}

}  // namespace

const onnx::Dialect& dialect() {
  static const onnx::Dialect npu = {.vendor = "Qualcomm's NPU",
                                    .dtypes = {DType::f32, DType::f16, DType::i64, DType::i32, DType::i16, DType::u16,
                                               DType::i8, DType::u8, DType::boolean},
                                    .max_rank = 5,
                                    .integer_biases = true};
  return npu;
}

void check_node(const ir::Node& node) {
  for (const ir::Value input : node.inputs()) {
    if (input.constant() != nullptr && input.dtype() == DType::i64) require_32_bits(*input.constant());
  }
  if (const auto cast = node.as(ops::cast); cast && is_integer(cast->input.dtype()) && is_integer(cast->dtype))
    require(size_of(cast->dtype) >= sizeof(int32_t), "the NPU's cast to {} saturates, and PyTorch's wraps",
            cast->dtype);
  require(!node.is(ops::erf), "Qualcomm's provider takes any formula around erf for GELU, whatever its constants");
  if (const auto pool = node.as(ops::avg_pool2d)) check_average_pool(*pool);
  onnx::check_node(node, dialect());
}

passes::Pass workarounds() {
  return passes::pattern_pass("qnn-workarounds", "Avoids the forms that Qualcomm's NPU gets wrong",
                              {compare_with_zero, mask_unseeing_queries, merge_indexed_axes});
}

quantize::Constraints quantization() {
  using quantize::Rule;
  quantize::Constraints constraints{.schemes = {quantize::Scheme::int8, quantize::Scheme::int16x8},
                                    .unsigned_int16 = true,
                                    .quantizes_embeddings = false};
  constraints.rules.push_back({&ops::sigmoid, Rule::Range::fixed, {0, 1}});
  constraints.rules.push_back({&ops::tanh, Rule::Range::fixed, {-1, 1}});
  return constraints;
}

}  // namespace taper::backends::qnn
