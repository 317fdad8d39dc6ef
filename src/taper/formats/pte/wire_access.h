#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <string_view>

#include "taper/base/bytes.h"
#include "taper/base/status.h"
#include "taper/base/tensor.h"

/// Safe ways to read a verified FlatBuffer, in which any vector or string may still be absent.
namespace taper::pte {

/// The vector, or an empty one.
template <class T>
const flatbuffers::Vector<T>& items(const flatbuffers::Vector<T>* vector) {
  alignas(8) static constexpr uint32_t no_items[2] = {};
  return vector != nullptr ? *vector : *reinterpret_cast<const flatbuffers::Vector<T>*>(no_items);
}

template <class T>
bool has_index(const flatbuffers::Vector<T>* vector, int64_t index) {
  return index >= 0 && index < static_cast<int64_t>(items(vector).size());
}

/// Reads a number wherever it lies: the verifier does not check the alignment of eight-byte items.
template <class T>
T item_at(const flatbuffers::Vector<T>* vector, size_t index) {
  T item;
  std::memcpy(&item, vector->Data() + index * sizeof(T), sizeof(T));
  return item;
}

inline std::string_view text_of(const flatbuffers::String* text) {
  return text != nullptr ? std::string_view(text->c_str(), text->size()) : std::string_view();
}

inline std::span<const int32_t> span_of(const flatbuffers::Vector<int32_t>* vector) {
  return {items(vector).data(), items(vector).size()};
}

inline Bytes bytes_of(const flatbuffers::Vector<uint8_t>* vector) {
  return {reinterpret_cast<const std::byte*>(items(vector).Data()), items(vector).size()};
}

/// Whether the file has these four letters at `offset`.
bool has_magic(Bytes file, size_t offset, std::string_view magic);

/// The root of the FlatBuffer at the start of `bytes`, or null unless the whole of it is well formed.
template <class Root>
const Root* verified_root(Bytes bytes) {
  const auto* start = reinterpret_cast<const uint8_t*>(bytes.data());
  const size_t size = bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE ? bytes.size() : FLATBUFFERS_MAX_BUFFER_SIZE - 1;
  // Each table needs four bytes to refer to it, so only a file that shares tables to waste time can reach this limit.
  flatbuffers::Verifier verifier(start, size, /*max_depth=*/16, /*max_tables=*/static_cast<uint32_t>(size / 4));
  const bool aligned = reinterpret_cast<uintptr_t>(start) % 8 == 0;
  return aligned && verifier.VerifyBuffer<Root>(nullptr) ? flatbuffers::GetRoot<Root>(start) : nullptr;
}

/// A tensor's type as any of the formats stores it, checked.
struct StoredType {
  DType dtype = DType::f32;
  Shape shape;
  size_t bytes = 0;
  /// The axes from outermost to innermost. Null for row-major order.
  const uint8_t* dim_order = nullptr;

  static Result<StoredType> read(int8_t dtype, const flatbuffers::Vector<int32_t>* sizes,
                                 const flatbuffers::Vector<uint8_t>* dim_order);
  /// Over `bytes` bytes of elements in this type.
  StridedView view(const void* data) const;
};

}  // namespace taper::pte
