#pragma once

#include <cstddef>
#include <type_traits>

namespace taper {

/// `sizeof(T)` on a machine with 32-bit pointers. A class states its own, and a build for such a machine checks that.
template <class T>
constexpr size_t narrow_size_of() {
  constexpr size_t size_here = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
  constexpr size_t size = [] {
    if constexpr (std::is_class_v<T>)
      return T::narrow_size;
    else
      return std::is_pointer_v<T> ? 4 : size_here;
  }();
  // 32-bit x86 aligns eight-byte numbers to four, and so packs classes more tightly than any microcontroller.
  constexpr bool is_narrow = sizeof(void*) == 4 && alignof(double) == 8;
  static_assert(!is_narrow || size == size_here, "update this class's narrow_size");
  return size;
}

}  // namespace taper
