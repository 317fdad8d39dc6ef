#pragma once

#include <string>
#include <vector>

#include "taper/support/host_tensor.h"
#include "taper/support/shared_bytes.h"
#include "taper/support/sink.h"

namespace taper::npy {

bool has_signature(Bytes file);

/// The array of a .npy file of any version, element order and byte order. It is used in place where it can be.
HostTensor read(const SharedBytes& file);

/// The bytes of the elements, whatever their type, such as a byte string.
SharedBytes read_raw(const SharedBytes& file);

/// Writes what `numpy.save` would. NumPy has no bfloat16, so that becomes float32, which is exact.
void write(const HostTensor& tensor, Sink& sink);

struct NamedArray {
  std::string name;
  HostTensor tensor;
};

/// The arrays of a .npz file, compressed or not, in the file's order.
std::vector<NamedArray> read_npz(const SharedBytes& file);

/// One array for each of a model's inputs: by its name, or as `numpy.savez` numbers them. A lone array needs neither.
std::vector<NamedArray> in_order(const std::vector<NamedArray>& arrays, const std::vector<std::string>& names);

}  // namespace taper::npy
