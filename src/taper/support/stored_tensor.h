#pragma once

#include <cstdint>

#include "taper/support/host_tensor.h"
#include "taper/support/shared_bytes.h"

namespace taper {

/// Where a file says that a tensor's elements lie in a block of bytes. Strides and the offset count elements.
struct TensorLayout {
  DType dtype = DType::f32;
  Shape shape;
  Shape strides;
  int64_t offset = 0;

  bool operator==(const TensorLayout&) const = default;
};

/// The tensor that `layout` describes: in place if it is row-major and aligned there, and otherwise a dense copy.
/// The layout is untrusted; an Error says so if it reaches outside `storage`.
HostTensor stored_tensor(const SharedBytes& storage, const TensorLayout& layout);

}  // namespace taper
