#pragma once

// What the indexing kernels share. They check each index just before they use it, because an output may overwrite it.

#include "taper/kernels/drivers/arithmetic.h"
#include "taper/kernels/drivers/cursor.h"

namespace taper::kernels {

inline Status check_index(int64_t index, int64_t lowest, int64_t size) {
  TAPER_EXPECT(index >= lowest && index < size, "index ", index, " is out of range for a dimension of size ", size);
  return {};
}

inline Status check_index_dtype(DType dtype) {
  TAPER_EXPECT(is_integer(dtype), "expected integer indices, found ", dtype);
  return {};
}

inline int64_t count_nonzero(const View& view) {
  Reader<int64_t> reader(view, DType::boolean);
  int64_t count = 0;
  for (int64_t left = view.numel(); left > 0; --left) count += reader.next();
  return count;
}

/// Combines the element `there` into the element `here`.
template <double (*real)(double, double), int64_t (*integer)(int64_t, int64_t)>
void combine_element(Run here, Run there) {
  if (is_float(here.dtype)) {
    store(here, real(load<double>(here), load<double>(there)));
  } else {
    store(here, integer(load<int64_t>(here), load<int64_t>(there)));
  }
}

}  // namespace taper::kernels
