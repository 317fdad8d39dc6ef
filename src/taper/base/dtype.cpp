#include "taper/base/dtype.h"

namespace taper {
namespace {

struct NamedDType {
  DType dtype;
  std::string_view name;
};

constexpr NamedDType all_dtypes[] = {
    {DType::u8, "uint8"},     {DType::i8, "int8"},       {DType::i16, "int16"},   {DType::i32, "int32"},
    {DType::i64, "int64"},    {DType::f16, "float16"},   {DType::f32, "float32"}, {DType::f64, "float64"},
    {DType::boolean, "bool"}, {DType::bf16, "bfloat16"}, {DType::u16, "uint16"},  {DType::u32, "uint32"},
    {DType::u64, "uint64"},
};

}  // namespace

std::string_view name_of(DType dtype) {
  for (const NamedDType& entry : all_dtypes) {
    if (entry.dtype == dtype) return entry.name;
  }
  return "unknown";
}

std::optional<DType> dtype_named(std::string_view name) {
  for (const NamedDType& entry : all_dtypes) {
    if (entry.name == name) return entry.dtype;
  }
  return std::nullopt;
}

std::optional<DType> dtype_numbered(int64_t number) {
  for (const NamedDType& entry : all_dtypes) {
    if (static_cast<int64_t>(entry.dtype) == number) return entry.dtype;
  }
  return std::nullopt;
}

DType promote_types(DType a, DType b) {
  if (a == b || b == DType::boolean) return a;
  if (a == DType::boolean) return b;
  if (is_float(a) != is_float(b)) return is_float(a) ? a : b;
  if (size_of(a) != size_of(b)) return size_of(a) > size_of(b) ? a : b;
  // Equally wide but different, so neither holds the other.
  if (is_float(a)) return DType::f32;
  return size_of(a) == 1 ? DType::i16 : size_of(a) == 2 ? DType::i32 : DType::i64;
}

}  // namespace taper
