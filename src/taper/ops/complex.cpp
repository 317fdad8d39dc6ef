#include "taper/ops/complex.h"

#include "taper/ops/core/factory.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/operand.h"

namespace taper::ops {

Value real_part(Value z) { return select(z, -1, 0); }
Value imaginary_part(Value z) { return select(z, -1, 1); }

Value make_complex(Value real, Value imaginary) {
  const Dims shape = broadcast_shapes(real.shape(), imaginary.shape());
  return cat({{unsqueeze(expand({real, shape}), -1), unsqueeze(expand({imaginary, shape}), -1)}, std::ssize(shape)});
}

Value to_complex(Value real) { return make_complex(to_float(real), scalar(0, float_type(real.dtype()))); }
Value conjugate(Value z) { return make_complex(real_part(z), -imaginary_part(z)); }

}  // namespace taper::ops
