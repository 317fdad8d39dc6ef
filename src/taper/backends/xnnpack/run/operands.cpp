#include "taper/backends/xnnpack/run/operands.h"

#include <algorithm>
#include <numeric>

namespace taper::backends::xnnpack {
namespace {

bool is_float(Datatype type) { return type == Datatype::fp32 || type == Datatype::fp16 || type == Datatype::bf16; }
bool is_byte(Datatype type) { return type == Datatype::qint8 || type == Datatype::quint8; }

Status check_activation(Datatype type) {
  TAPER_CHECK(is_float(type) || is_byte(type), unsupported, "only a constant can be of type ",
              wire::EnumNameDatatype(type));
  return {};
}

}  // namespace

Axes same_axes(size_t rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

cpu::ValueId Operands::add(cpu::Op op, std::vector<cpu::ValueId> inputs) {
  const cpu::ValueId id = result_.graph.add(std::move(op), std::move(inputs));
  result_.graph.nodes[id].debug_id = debug_id_;
  return id;
}

Status Operands::add_input(Id id, const Tensor& example) {
  const Datatype type = values_[id].encoding.type;
  TAPER_TRY(check_activation(type));
  TAPER_CHECK(example.dtype() == dtype_of(type) && example.rank() <= static_cast<int>(max_axes) && !values_[id].data,
              invalid_program, "an input of type ", wire::EnumNameDatatype(type), " is given as ", example.dtype(),
              example.shape());
  const cpu::Input input{is_float(type) ? DType::f32 : example.dtype(),
                         {example.shape().begin(), example.shape().end()}};
  placed_[id] = {add(input), same_axes(example.rank())};
  return {};
}

Status Operands::check_defined(Id id) const {
  TAPER_CHECK(placed_[id].id != cpu::no_value || values_[id].data, invalid_program, "value ", id,
              " is used before it is computed");
  return {};
}

Axes Operands::axes_of(Id id) const { return values_[id].data ? same_axes(values_[id].dims.size()) : placed_[id].axes; }

cpu::ValueId Operands::arranged(const Placed& x, const Axes& axes) {
  if (x.axes == axes) return x.id;
  cpu::Permute permute{axes};
  for (size_t i = 0; i < axes.size(); ++i) permute.axes[axes[i]] = x.axes[i];
  return add(permute, {x.id});
}

cpu::ValueId Operands::weight(DType dtype, const Shape& shape, const SharedBytes& data) {
  result_.constants.push_back(data);
  return add(cpu::Weight{dtype, {shape.begin(), shape.end()}, {}, data.bytes});
}

cpu::ValueId Operands::dequantized(const Value& value, cpu::ValueId integers, const Axes& axes) {
  const Encoding& encoding = value.encoding;
  if (encoding.is_per_tensor()) return add(cpu::Dequantize{encoding.scales[0], encoding.zero_point}, {integers});
  const size_t first_axis = axes.size() - value.dims.size();
  Shape blocks(std::vector<int64_t>(axes.size(), 1));
  if (encoding.is_per_channel()) {
    blocks[axes[first_axis + encoding.axis]] = value.dims[encoding.axis];
  } else {
    blocks[axes[first_axis]] = value.dims[0];
    blocks[axes[first_axis + 1]] = value.dims[1] / encoding.group_size;
  }
  const HostTensor scales = HostTensor::from_values(DType::f32, blocks, std::span(encoding.scales));
  using Packing = cpu::Dequantize::Packing;
  return add(cpu::Dequantize{.packing = bits_of(encoding.type) == 4 ? Packing::low_half_first : Packing::none},
             {integers, weight(DType::f32, blocks, SharedBytes::of(scales))});
}

cpu::ValueId Operands::constant(const Value& value, const Axes& axes) {
  Shape shape(std::vector<int64_t>(axes.size() - value.dims.size(), 1));
  for (const uint32_t size : value.dims) shape.push_back(size);
  const auto in_place = [&](cpu::ValueId id) { return arranged({id, same_axes(axes.size())}, axes); };
  const Datatype type = value.encoding.type;
  if (type == Datatype::fp32) return in_place(weight(DType::f32, shape, *value.data));
  if (bits_of(type) == 8) return dequantized(value, in_place(weight(*dtype_of(type), shape, *value.data)), axes);
  if (bits_of(type) == 4 && value.dims[1] % 2 == 0) {
    shape[shape.rank() - 1] /= 2;
    return in_place(dequantized(value, weight(DType::u8, shape, *value.data), same_axes(axes.size())));
  }
  return in_place(weight(DType::f32, shape, SharedBytes::of(decoded(value))));
}

cpu::ValueId Operands::floats(Id id, const Axes& axes) {
  const Value& value = values_[id];
  if (value.data) return constant(value, axes);
  const cpu::ValueId elements = arranged(placed_[id], axes);
  return is_byte(value.encoding.type) ? dequantized(value, elements, axes) : elements;
}

Status Operands::define(Id id, const Placed& result) {
  const auto& [encoding, dims, data] = values_[id];
  TAPER_CHECK(placed_[id].id == cpu::no_value && !data, invalid_program, "value ", id, " is computed twice");
  Placed& placed = placed_[id] = result;
  if (encoding.type == Datatype::qdint8) {
    const bool per_row = encoding.axis == 1;
    const auto is_one = [](uint32_t size) { return size == 1; };
    const auto batch_axes = std::clamp<int64_t>(std::ssize(dims) - encoding.axis, 0, std::ssize(dims));
    TAPER_CHECK(per_row || std::all_of(dims.begin(), dims.begin() + batch_axes, is_one), unsupported,
                "the CPU engine quantizes dynamically by rows or as a whole, not each image of a batch");
    if (per_row) placed = {arranged(result, same_axes(result.axes.size())), same_axes(result.axes.size())};
    placed.id = add(cpu::DynamicQuantize{per_row}, {placed.id});
    return {};
  }
  TAPER_TRY(check_activation(encoding.type));
  if (!is_byte(encoding.type)) return {};
  const int64_t min = encoding.type == Datatype::qint8 ? INT8_MIN : 0;
  placed.id =
      add(cpu::Quantize{encoding.scales[0], encoding.zero_point, min, min + UINT8_MAX, *dtype_of(encoding.type)},
          {result.id});
  return {};
}

Placed Operands::stored(Id id) { return values_[id].data ? Placed{floats(id), axes_of(id)} : placed_[id]; }

Status Operands::define_stored(Id id, Id source, Placed result) {
  const Value& from = values_[source];
  const bool holds_integers = is_byte(from.encoding.type) && !from.data;
  if (holds_integers && from.encoding == values_[id].encoding && placed_[id].id == cpu::no_value && !values_[id].data) {
    placed_[id] = std::move(result);
    return {};
  }
  if (holds_integers) result.id = dequantized(from, result.id, result.axes);
  return define(id, result);
}

Status Operands::define_transposed(Id id, Id source, const Sizes& permutation) {
  const Placed x = stored(source);
  TAPER_CHECK(std::is_permutation(permutation.begin(), permutation.end(), x.axes.begin(), x.axes.end()),
              invalid_program, "expected an order of ", x.axes.size(), " axes");
  Placed result{x.id};
  for (const uint32_t axis : permutation) result.axes.push_back(x.axes[axis]);
  return define_stored(id, source, std::move(result));
}

Status Operands::define_reshaped(Id id, Id source, const Sizes& shape) {
  TAPER_CHECK(shape.size() <= max_axes, invalid_program, "the new shape has over ", max_axes, " axes");
  cpu::Reshape reshape;
  for (const int64_t size : shape) reshape.shape.push_back({size == 0 ? -1 : size});
  const cpu::ValueId elements = arranged(stored(source), same_axes(rank_of(source)));
  return define_stored(id, source, {add(reshape, {elements}), same_axes(shape.size())});
}

Translated Operands::finish(const std::vector<Id>& outputs) && {
  for (const Id id : outputs) result_.graph.outputs.push_back(arranged(stored(id), same_axes(rank_of(id))));
  return std::move(result_);
}

}  // namespace taper::backends::xnnpack
