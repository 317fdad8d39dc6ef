#include "taper/kernels/drivers/cursor.h"

#include <cstring>

#include "taper/base/element.h"

namespace taper::kernels {
namespace {

template <class From, class To>
To cast_at(const std::byte* data, int64_t index) {
  // A file may hold any byte where a bool is expected.
  if constexpr (std::is_same_v<From, bool>) {
    return element_cast<To>(data[index] != std::byte{0});
  } else {
    return element_cast<To>(reinterpret_cast<const From*>(data)[index]);
  }
}

template <class T>
constexpr bool is_common = std::is_same_v<T, float> || std::is_same_v<T, bool>;

template <class From, class To>
void cast_run(Run from, Run to, int64_t count) {
  auto* target = reinterpret_cast<To*>(to.data);
  int64_t i = 0;
  if constexpr (is_common<From> || is_common<To>) {
    // Compilers vectorise blocks of a fixed size.
    constexpr int64_t block_size = 16;
    for (To block[block_size]; from.stride == 1 && to.stride == 1 && i + block_size <= count; i += block_size) {
      for (int64_t j = 0; j < block_size; ++j) block[j] = cast_at<From, To>(from.data, i + j);
      std::memcpy(target + i, block, sizeof(block));
    }
  }
  for (; i < count; ++i) target[i * to.stride] = cast_at<From, To>(from.data, i * from.stride);
}

template <int64_t size>
void move_run(Run from, Run to, int64_t count) {
  if (from.stride == 1 && to.stride == 1) {
    std::memmove(to.data, from.data, count * size);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    std::memmove(to.data + i * to.stride * size, from.data + i * from.stride * size, size);
  }
}

/// Does the transfer if either side is a `T`.
template <class T>
bool cast_directly(Run from, Run to, int64_t count) {
  if (to.dtype == dtype_of<T>) {
    with_element_type(from.dtype, [&]<class From>(From) { cast_run<From, T>(from, to, count); });
  } else if (from.dtype == dtype_of<T>) {
    with_element_type(to.dtype, [&]<class To>(To) { cast_run<T, To>(from, to, count); });
  }
  return to.dtype == dtype_of<T> || from.dtype == dtype_of<T>;
}

}  // namespace

void transfer(Run from, Run to, int64_t count) {
  if (count == 0) return;
  if (from.stride == 0 && to.stride == 1 && count > 16) {
    // One element is cast, and then doubled until it fills the run.
    transfer(from, to, 1);
    for (int64_t done = 1; done < count; done *= 2)
      std::memcpy(to.from(done).data, to.data, least(done, count - done) * size_of(to.dtype));
    return;
  }
  if (from.dtype == to.dtype) {
    const size_t size = size_of(from.dtype);
    return (size == 4 ? move_run<4> : size == 8 ? move_run<8> : size == 2 ? move_run<2> : move_run<1>)(from, to, count);
  }
  if (cast_directly<double>(from, to, count) || cast_directly<int64_t>(from, to, count) ||
      cast_directly<float>(from, to, count)) {
    return;
  }
  alignas(8) std::byte buffer[8 * chunk_size];
  const Run wide(is_float(from.dtype) || is_float(to.dtype) ? DType::f32 : DType::i64, buffer);
  for (int64_t done = 0; done < count; done += chunk_size) {
    transfer(from.from(done), wide, least(chunk_size, count - done));
    transfer(wide, to.from(done), least(chunk_size, count - done));
  }
}

Cursor::Cursor(const View& view) : dtype_(view.dtype), data_(view.data) {
  if (view.numel() == 0) return;
  int axis = view.rank() - 1;
  for (; axis >= 0; --axis) {
    if (view.shape[axis] == 1) continue;
    if (length_ == 1) stride_ = view.strides[axis];
    if (view.strides[axis] != stride_ * length_) break;
    length_ *= view.shape[axis];
  }
  for (; axis >= 0; --axis) {
    sizes_.push_back(view.shape[axis]);
    strides_.push_back(view.strides[axis]);
    index_.push_back(0);
  }
}

void Cursor::restart(std::byte* data) {
  data_ = data;
  column_ = row_offset_ = 0;
  for (int axis = 0; axis < index_.rank(); ++axis) index_[axis] = 0;
}

Run Cursor::take(int64_t count) {
  const Run run(dtype_, data_ + (row_offset_ + column_ * stride_) * static_cast<int64_t>(size_of(dtype_)), stride_);
  column_ += count;
  if (column_ < length_) return run;
  column_ = 0;
  for (int axis = 0; axis < sizes_.rank(); ++axis) {
    row_offset_ += strides_[axis];
    if (++index_[axis] < sizes_[axis]) break;
    row_offset_ -= strides_[axis] * sizes_[axis];
    index_[axis] = 0;
  }
  return run;
}

void Cursor::read(Run to, int64_t count) {
  for (int64_t done = 0, part = 0; done < count; done += part) {
    part = least(available(), count - done);
    transfer(take(part), to.from(done), part);
  }
}

void Cursor::read_via(DType via, Run to, int64_t count) {
  if (via == dtype_ || via == to.dtype) return read(to, count);
  alignas(8) std::byte buffer[8 * chunk_size];
  read({via, buffer}, count);
  transfer({via, buffer}, to, count);
}

void Cursor::write(Run from, int64_t count) {
  for (int64_t done = 0, part = 0; done < count; done += part) {
    part = least(available(), count - done);
    transfer(from.from(done), take(part), part);
  }
}

void copy(Cursor& from, Cursor& to, int64_t count) {
  for (int64_t part = 0; count > 0; count -= part) {
    part = least(from.available(), count);
    to.write(from.take(part), part);
  }
}

void copy(const View& from, const View& to) {
  if (from.data == to.data && from.dtype == to.dtype && from.shape == to.shape && from.strides == to.strides) return;
  Cursor source(from);
  Cursor target(to);
  copy(source, target, to.numel());
}

}  // namespace taper::kernels
