#include "fuzz/harness.h"

#include <cmath>

#include "taper/formats/zip/reader.h"

namespace taper::fuzz {

SharedBytes aligned_entry(const SharedBytes& files, std::string_view name) {
  return SharedBytes::copy_of(zip::Reader(files).read(name).bytes);
}

HostTensor filled(DType dtype, const Shape& shape, int round) {
  constexpr size_t most_bytes = 64 << 10;
  constexpr double reals[] = {0.5, -1, 2, 0, -0.25, 3e9, -1e30, INFINITY, NAN};
  constexpr int64_t integers[] = {1, 0, 2, 1, 3, -1, 1000, INT64_MIN, INT64_MAX};
  require(shape.checked_bytes(size_of(dtype)).value_or(SIZE_MAX) <= most_bytes, "this input would take too long");
  HostTensor tensor = HostTensor::allocate(dtype, shape);
  const int64_t count = tensor.numel(), choices = round == 1 ? 5 : std::ssize(reals);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t choice = (i + count) % choices;
    if (is_float(dtype)) {
      store_element(tensor.mutable_data(), dtype, i, round == 0 ? 0 : reals[choice]);
    } else {
      store_element(tensor.mutable_data(), dtype, i, round == 0 ? 0 : integers[choice]);
    }
  }
  return tensor;
}

}  // namespace taper::fuzz
