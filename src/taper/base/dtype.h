#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace taper {

/// An element type. The numbers are those of the .pte format.
enum class DType : int8_t {
  u8 = 0,
  i8 = 1,
  i16 = 2,
  i32 = 3,
  i64 = 4,
  f16 = 5,
  f32 = 6,
  f64 = 7,
  boolean = 11,
  bf16 = 15,
  u16 = 27,
  u32 = 28,
  u64 = 29,
};

constexpr size_t size_of(DType dtype) {
  using enum DType;
  switch (dtype) {
    case u8:
    case i8:
    case boolean: return 1;
    case i16:
    case u16:
    case f16:
    case bf16: return 2;
    case i32:
    case u32:
    case f32: return 4;
    default: return 8;
  }
}

constexpr bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }
constexpr bool is_float(DType dtype) { return dtype == DType::f32 || dtype == DType::f64 || is_half(dtype); }
/// Bool is not an integer type.
constexpr bool is_integer(DType dtype) { return !is_float(dtype) && dtype != DType::boolean; }
constexpr bool is_unsigned(DType dtype) {
  return dtype == DType::u8 || dtype == DType::u16 || dtype == DType::u32 || dtype == DType::u64;
}

/// PyTorch's name, such as "float32".
std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);
/// The dtype with this number in a .pte file, if Taper has it.
std::optional<DType> dtype_numbered(int64_t number);

/// `torch.promote_types`.
DType promote_types(DType a, DType b);

}  // namespace taper
