#include "taper/backends/xnnpack/format/graph.h"

namespace taper::backends::xnnpack {
namespace {

/// Four-bit elements are stored plus 8, the even column in the low half of a byte, and each row starts a byte.
int nibble_at(Bytes bytes, int64_t columns, int64_t index) {
  const int64_t column = index % columns;
  const auto pair = std::to_integer<int>(bytes[index / columns * ((columns + 1) / 2) + column / 2]);
  return (column % 2 == 0 ? pair & 0xf : pair >> 4) - 8;
}

}  // namespace

bool takes_bounds(Op op) {
  switch (op) {
    case Op::clamp:
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::fully_connected:
    case Op::convolution:
    case Op::depthwise_convolution:
    case Op::transposed_convolution:
    case Op::average_pooling:
    case Op::global_average_pooling:
    case Op::max_pooling: return true;
    default: return false;
  }
}

Shape shape_of(const Value& value) {
  Shape shape;
  for (const uint32_t size : value.dims) shape.push_back(size);
  return shape;
}

std::optional<DType> dtype_of(Datatype type) {
  switch (type) {
    case Datatype::fp32: return DType::f32;
    case Datatype::fp16: return DType::f16;
    case Datatype::bf16: return DType::bf16;
    case Datatype::quint8: return DType::u8;
    case Datatype::qint8:
    case Datatype::qcint8: return DType::i8;
    case Datatype::qint32:
    case Datatype::qcint32:
    case Datatype::int32: return DType::i32;
    default: return std::nullopt;
  }
}

int bits_of(Datatype type) {
  if (type == Datatype::qcint4 || type == Datatype::qbint4) return 4;
  const std::optional<DType> dtype = dtype_of(type);
  return dtype ? 8 * static_cast<int>(size_of(*dtype)) : 0;
}

HostTensor decoded(const Value& constant) {
  const Encoding& encoding = constant.encoding;
  const Shape shape = shape_of(constant);
  const Bytes bytes = constant.data->bytes;
  const std::optional<DType> dtype = dtype_of(encoding.type);
  if (encoding.scales.empty())
    return HostTensor(*dtype, shape, bytes.data(), constant.data->storage).converted(DType::f32);

  const int64_t run = encoding.is_per_channel() ? shape.product(encoding.axis + 1, shape.rank())
                      : encoding.group_size > 0 ? encoding.group_size
                                                : shape.numel();
  HostTensor result = HostTensor::allocate(DType::f32, shape);
  for (int64_t i = 0, count = shape.numel(); i < count; ++i) {
    const int64_t integer =
        dtype ? load_element<int64_t>(bytes.data(), *dtype, i) : nibble_at(bytes, shape[shape.rank() - 1], i);
    result.mutable_data<float>()[i] =
        static_cast<float>(integer - encoding.zero_point) * encoding.scales[i / run % encoding.scales.size()];
  }
  return result;
}

}  // namespace taper::backends::xnnpack
