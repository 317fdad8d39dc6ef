#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>

namespace taper {

constexpr int max_rank = 16;

/// Up to `max_rank` sizes or strides, held inline. Check the rank of untrusted input before making one.
class Shape {
 public:
  constexpr Shape() = default;
  constexpr Shape(std::span<const int64_t> sizes) {
    for (int64_t size : sizes) push_back(size);
  }
  constexpr Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}

  constexpr int rank() const { return rank_; }
  constexpr int64_t& operator[](int axis) { return sizes_[axis]; }
  constexpr int64_t operator[](int axis) const { return sizes_[axis]; }
  constexpr const int64_t* begin() const { return sizes_; }
  constexpr const int64_t* end() const { return sizes_ + rank_; }
  constexpr std::span<const int64_t> span() const { return {begin(), end()}; }

  constexpr void push_back(int64_t size) {
    if (rank_ == max_rank) __builtin_trap();
    sizes_[rank_++] = size;
  }

  /// The product of the sizes on the axes [first, last).
  constexpr int64_t product(int first, int last) const {
    int64_t result = 1;
    for (int axis = first; axis < last; ++axis) result *= sizes_[axis];
    return result;
  }
  constexpr int64_t numel() const { return product(0, rank_); }

  /// Row-major strides, in elements.
  Shape contiguous_strides() const;
  /// The bytes of a dense tensor; nothing if a size is negative or any product of the sizes overflows.
  std::optional<size_t> checked_bytes(size_t element_size) const;

  friend bool operator==(const Shape& a, const Shape& b);

 private:
  int64_t sizes_[max_rank] = {};
  int rank_ = 0;
};

}  // namespace taper
