#pragma once

// The graph has no complex dtype. A complex tensor is a real one with one more axis, last, that holds the real and the
// imaginary part. Import knows from the archive which tensors are such pairs, and picks the definitions for them.

#include "taper/ops/vocabulary.h"

namespace taper::ops {

Value real_part(Value z);
Value imaginary_part(Value z);
Value make_complex(Value real, Value imaginary);
Value to_complex(Value real);
Value conjugate(Value z);

}  // namespace taper::ops
