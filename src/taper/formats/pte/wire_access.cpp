#include "taper/formats/pte/wire_access.h"

namespace taper::pte {

bool has_magic(Bytes file, size_t offset, std::string_view magic) {
  return file.size() >= offset + magic.size() && std::memcmp(file.data() + offset, magic.data(), magic.size()) == 0;
}

Result<StoredType> StoredType::read(int8_t dtype, const flatbuffers::Vector<int32_t>* sizes,
                                    const flatbuffers::Vector<uint8_t>* dim_order) {
  const std::optional<DType> known = dtype_numbered(dtype);
  TAPER_CHECK(known, unsupported, "element type number ", dtype, " is not supported");
  const size_t rank = items(sizes).size();
  TAPER_CHECK(rank <= max_rank, unsupported, "a tensor has rank ", rank, ", and the limit is ", max_rank);

  StoredType type{.dtype = *known};
  for (int32_t size : items(sizes)) type.shape.push_back(size);
  const std::optional<size_t> bytes = type.shape.checked_bytes(size_of(*known));
  TAPER_CHECK(bytes, invalid_program, "no tensor can have the shape ", type.shape);
  type.bytes = *bytes;

  if (items(dim_order).size() == 0) return type;
  uint32_t seen = 0;
  for (uint32_t position = 0; position < dim_order->size(); ++position) {
    const uint8_t axis = dim_order->Get(position);
    if (axis < rank) seen |= 1U << axis;
    if (axis != position) type.dim_order = dim_order->data();
  }
  TAPER_CHECK(dim_order->size() == rank && seen == (1U << rank) - 1, invalid_program,
              "the dim order of a tensor of shape ", type.shape, " is not a permutation of its axes");
  return type;
}

StridedView StoredType::view(const void* data) const {
  Shape strides = shape;
  int64_t stride = 1;
  for (int position = shape.rank() - 1; position >= 0; --position) {
    const int axis = dim_order != nullptr ? dim_order[position] : position;
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return {dtype, shape, strides, data};
}

}  // namespace taper::pte
