#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "taper/base/dtype.h"
#include "taper/base/half.h"

namespace taper {

/// Calls `visit` with a value of the C++ type that stores `dtype`.
template <class Visit>
constexpr decltype(auto) with_element_type(DType dtype, Visit&& visit) {
  switch (dtype) {
    case DType::u8: return visit(uint8_t{});
    case DType::i8: return visit(int8_t{});
    case DType::i16: return visit(int16_t{});
    case DType::i32: return visit(int32_t{});
    case DType::i64: return visit(int64_t{});
    case DType::u16: return visit(uint16_t{});
    case DType::u32: return visit(uint32_t{});
    case DType::u64: return visit(uint64_t{});
    case DType::f16: return visit(Float16{});
    case DType::bf16: return visit(BFloat16{});
    case DType::f64: return visit(double{});
    case DType::boolean: return visit(bool{});
    default: return visit(float{});
  }
}

template <class T>
constexpr bool is_half_type = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

/// PyTorch's cast between element types. Unlike `static_cast`, it is defined for every value.
template <class To, class From>
constexpr To element_cast(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (is_half_type<From>) {
    return element_cast<To>(static_cast<float>(value));
  } else if constexpr (is_half_type<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    if constexpr (std::is_same_v<To, uint64_t>) {
      if (value >= 0x1p63 && value < 0x1p64) return static_cast<To>(value);
    }
    // NaN and numbers out of range become the lowest integer, as they do in PyTorch on x86.
    using Wide = std::conditional_t<sizeof(To) == 4 && std::is_signed_v<To>, int32_t, int64_t>;
    constexpr auto lowest = std::numeric_limits<Wide>::min();
    const bool fits = value >= static_cast<From>(lowest) && value < -static_cast<From>(lowest);
    return static_cast<To>(fits ? static_cast<Wide>(value) : lowest);
  } else {
    return static_cast<To>(value);
  }
}

/// Element `index` of an array of `dtype`, as a `T`.
template <class T>
T load_element(const void* data, DType dtype, int64_t index) {
  return with_element_type(dtype, [&]<class Stored>(Stored) {
    // A file may hold any byte where a bool is expected.
    if constexpr (std::is_same_v<Stored, bool>)
      return element_cast<T>(static_cast<const uint8_t*>(data)[index] != 0);
    else
      return element_cast<T>(static_cast<const Stored*>(data)[index]);
  });
}

template <class T>
void store_element(void* data, DType dtype, int64_t index, T value) {
  with_element_type(dtype,
                    [&]<class Stored>(Stored) { static_cast<Stored*>(data)[index] = element_cast<Stored>(value); });
}

}  // namespace taper
