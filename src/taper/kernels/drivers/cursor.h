#pragma once

// Reading and writing elements of any dtype and layout. This is the only code that is compiled once for each dtype.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "taper/kernels/drivers/view.h"

namespace taper::kernels {

/// How many elements are converted at a time.
constexpr int chunk_size = 128;

/// The dtype of the types that kernels compute in: float, double and int64_t.
template <class T>
constexpr DType dtype_of = std::is_same_v<T, float>    ? DType::f32
                           : std::is_same_v<T, double> ? DType::f64
                                                       : DType::i64;

/// Calls `visit` with a double or an int64_t, whichever holds every value of `dtype`.
template <class Visit>
decltype(auto) with_wide_type(DType dtype, Visit&& visit) {
  return is_float(dtype) ? visit(double{}) : visit(int64_t{});
}

/// Evenly spaced elements.
struct Run {
  DType dtype;
  std::byte* data;
  int64_t stride;

  Run(DType type, void* first, int64_t step = 1) : dtype(type), data(static_cast<std::byte*>(first)), stride(step) {}
  Run from(int64_t index) const {
    return {dtype, data + index * stride * static_cast<int64_t>(size_of(dtype)), stride};
  }
};

/// Copies `count` elements, casting as PyTorch does.
void transfer(Run from, Run to, int64_t count);

/// Walks a view in row-major order, and starts again at its end. The view must not be empty if anything is taken.
class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(const View& view);

  /// Starts again, on the same layout at another address.
  void restart(std::byte* data);
  /// How many elements `take` can give at once.
  int64_t available() const { return length_ - column_; }
  Run take(int64_t count);

  void read(Run to, int64_t count);
  /// Reads at most `chunk_size` elements as if they had first been cast to `via`.
  void read_via(DType via, Run to, int64_t count);
  void write(Run from, int64_t count);

 private:
  // The innermost axes are merged into rows of `length_` elements, `stride_` apart.
  DType dtype_ = DType::f32;
  std::byte* data_ = nullptr;
  Shape sizes_, strides_, index_;
  int64_t length_ = 1, stride_ = 1, column_ = 0, row_offset_ = 0;
};

void copy(Cursor& from, Cursor& to, int64_t count);
/// The views hold equally many elements. Nothing moves if they are the same elements.
void copy(const View& from, const View& to);

/// The elements of a view one by one, as `T`.
template <class T>
class Reader {
 public:
  explicit Reader(const View& view) : Reader(view, view.dtype) {}
  /// As if the elements had first been cast to `via`.
  Reader(const View& view, DType via)
      : cursor_(view), batch_(static_cast<int>(least(view.numel(), chunk_size))), via_(via) {}

  T next() {
    if (position_ >= batch_) {
      cursor_.read_via(via_, {dtype_of<T>, values_}, batch_);
      position_ = 0;
    }
    return values_[position_++];
  }

 private:
  Cursor cursor_;
  int batch_;
  int position_ = chunk_size;
  DType via_;
  T values_[chunk_size];
};

/// Fills a view one element at a time. The last ones arrive when the writer goes out of scope.
template <class T>
class Writer {
 public:
  explicit Writer(const View& view) : cursor_(view) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { flush(); }

  void put(T value) {
    values_[count_++] = value;
    if (count_ == chunk_size) flush();
  }

 private:
  void flush() {
    cursor_.write({dtype_of<T>, values_}, count_);
    count_ = 0;
  }

  Cursor cursor_;
  int count_ = 0;
  T values_[chunk_size];
};

/// The first element of a run.
template <class T>
T load(Run run) {
  if (run.dtype == dtype_of<T>) return *reinterpret_cast<const T*>(run.data);
  if (run.dtype == DType::f32 && std::is_same_v<T, double>) return static_cast<T>(*reinterpret_cast<float*>(run.data));
  T value;
  transfer(run, {dtype_of<T>, &value}, 1);
  return value;
}

/// The element `offset` elements after a view's first.
template <class T = double>
T load(const View& view, int64_t offset) {
  return load<T>({view.dtype, view.address(offset)});
}

template <class T>
void store(Run run, T value) {
  transfer({dtype_of<T>, &value}, run, 1);
}

template <class T>
void store(const View& view, int64_t offset, T value) {
  store({view.dtype, view.address(offset)}, value);
}

}  // namespace taper::kernels
