#pragma once

// Between Python's objects and Taper's. All of these need the GIL. python/taper/_native.pyi gives the Python types.

#include <nanobind/nanobind.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "taper/options/settings.h"
#include "taper/support/host_tensor.h"

namespace taper::python {

namespace nb = nanobind;

/// A message may quote a damaged file, so what is not UTF-8 is replaced.
nb::str to_str(std::string_view text);
nb::bytes to_bytes(std::string_view text);
std::string from_bytes(nb::handle bytes);

/// A dense array is not copied, so it must outlive its tensor.
std::vector<HostTensor> to_tensors(nb::handle tensors);
/// The array takes the tensor's memory.
nb::tuple from_tensor(const HostTensor& tensor);

options::Keywords to_keywords(const nb::dict& keywords);
nb::object from_value(const options::Value& value);

}  // namespace taper::python
