#include "python/conversions.h"

#include <nanobind/ndarray.h>

#include <algorithm>

#include "taper/support/error.h"

namespace taper::python {
namespace {

using InputArray = nb::ndarray<nb::ro, nb::device::cpu>;

HostTensor to_tensor(const InputArray& array, std::string_view dtype_name) {
  const std::optional<DType> dtype = dtype_named(dtype_name);
  require(dtype && size_of(*dtype) == array.itemsize(), "an array does not hold {}", dtype_name);
  require(array.ndim() <= max_rank, "an array has {} dimensions, and the limit is {}", array.ndim(), max_rank);
  StridedView view{.dtype = *dtype, .data = array.data()};
  for (size_t axis = 0; axis < array.ndim(); ++axis) {
    view.shape.push_back(static_cast<int64_t>(array.shape(axis)));
    view.strides.push_back(array.stride(axis));
  }
  const Shape dense = view.shape.contiguous_strides();
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (view.shape[axis] == 1 || view.strides[axis] == dense[axis]) continue;
    const nb::gil_scoped_release released;
    return HostTensor::copy_of(view);
  }
  return {view.dtype, view.shape, view.data, nullptr};
}

/// NumPy has no bfloat16, so its bits travel as uint16.
nb::dlpack::dtype numpy_dtype(DType dtype) {
  using enum nb::dlpack::dtype_code;
  const bool has_no_sign = dtype == DType::bf16 || is_unsigned(dtype);
  const auto code = dtype == DType::boolean ? Bool : has_no_sign ? UInt : is_float(dtype) ? Float : Int;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

options::Value to_value(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::int_>(value)) return nb::cast<int64_t>(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::isinstance<nb::bytes>(value)) return from_bytes(value);
  options::List items;
  for (const nb::handle item : value) items.push_back(from_bytes(item));
  return items;
}

}  // namespace

nb::str to_str(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

std::string from_bytes(nb::handle bytes) {
  const auto checked = nb::cast<nb::bytes>(bytes);
  return {checked.c_str(), checked.size()};
}

std::vector<HostTensor> to_tensors(nb::handle tensors) {
  std::vector<HostTensor> result;
  for (const nb::handle pair : tensors)
    result.push_back(to_tensor(nb::cast<InputArray>(pair[0], false), nb::str(pair[1]).c_str()));
  return result;
}

nb::tuple from_tensor(const HostTensor& tensor) {
  auto kept = std::make_unique<HostTensor>(tensor);
  const nb::capsule owner(kept.get(), [](void* pointer) noexcept { delete static_cast<HostTensor*>(pointer); });
  void* data = kept.release()->mutable_data();
  size_t shape[max_rank];
  std::ranges::copy(tensor.shape(), shape);
  const nb::ndarray<nb::numpy> array(data, tensor.shape().rank(), shape, owner, nullptr, numpy_dtype(tensor.dtype()));
  return nb::make_tuple(array, to_str(name_of(tensor.dtype())));
}

options::Keywords to_keywords(const nb::dict& keywords) {
  options::Keywords result;
  for (const auto [name, value] : keywords)
    result.emplace(nb::str(name).c_str(), value.is_none() ? std::nullopt : std::optional(to_value(value)));
  return result;
}

nb::object from_value(const options::Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return nb::bool_(*flag);
  if (const auto* number = std::get_if<int64_t>(&value)) return nb::int_(*number);
  if (const auto* real = std::get_if<double>(&value)) return nb::float_(*real);
  if (const auto* text = std::get_if<std::string>(&value)) return to_bytes(*text);
  nb::list items;
  for (const std::string& item : std::get<options::List>(value)) items.append(to_bytes(item));
  return items;
}

}  // namespace taper::python
