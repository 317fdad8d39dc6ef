// Operators on complex tensors. Import makes a real `self` or `other` complex if its partner is.

#include "taper/ops/complex.h"
#include "taper/ops/aten/common.h"

namespace taper::ops {
namespace {

Value pairs_of(const Operand& x, DType dtype) { return x.is_number() ? to_complex(x.to(dtype)) : x.to(dtype); }

template <const Op<Binary>& op>
Value with_alpha(Value self, const Operand& other, const Operand& alpha) {
  const DType dtype = result_type(self, other);
  return promoted(op, self, alpha.known() == 1 ? pairs_of(other, dtype) : pairs_of(other, dtype) * alpha);
}

template <Value (*product)(Value, Value)>
Value bilinear(Value a, Value b) {
  return make_complex(product(real_part(a), real_part(b)) - product(imaginary_part(a), imaginary_part(b)),
                      product(real_part(a), imaginary_part(b)) + product(imaginary_part(a), real_part(b)));
}

Value real_product(Value a, Value b) { return a * b; }
Value times(Value self, const Operand& other) {
  return other.is_number() ? self * other : bilinear<real_product>(self, other.to(other.dtype()));
}
/// The divisor is scaled first, so that its square neither overflows nor vanishes.
Value over(Value self, const Operand& other) {
  if (other.is_number()) return self / other;
  const Value divisor = other.to(other.dtype());
  const Value scale = reduce(amax, abs({divisor}), Ints{-1}, true);
  const Value scaled_divisor = divisor / scale;
  return times(self, conjugate(scaled_divisor)) / reduce(sum, scaled_divisor * divisor, Ints{-1}, true);
}

Value polar(Value magnitude, Value angle) { return make_complex(magnitude * cos({angle}), magnitude * sin({angle})); }
Value itself(Value self) { return self; }

}  // namespace

void add_aten_complex(Library& library) {
  library.define(
      "_neg_view(self)", [](Value self) { return -self; }, Aliasing::transformed);
  library.define("complex(real, imag)", make_complex);
  library.define("polar(abs, angle)", polar);
  library.define("view_as_complex(self)", itself, Aliasing::always);
  library.define_complex("view_as_real|resolve_conj|resolve_neg(self)", itself, Aliasing::always);
  library.define_complex("real(self)", real_part, Aliasing::always);
  library.define_complex("imag(self)", imaginary_part, Aliasing::always);
  library.define_complex("conj|_conj(self)", conjugate, Aliasing::transformed);
  library.define_complex("conj_physical|_conj_physical(self)", conjugate);
  library.define_complex("abs|absolute(self)", [](Value self) { return hypot(real_part(self), imaginary_part(self)); });
  library.define_complex("angle(self)", [](Value self) { return atan2({imaginary_part(self), real_part(self)}); });
  library.define_complex("exp(self)", [](Value self) { return polar(exp({real_part(self)}), imaginary_part(self)); });
  library.define_complex("add.Tensor|add.Scalar(self, other, alpha=1)", with_alpha<add>);
  library.define_complex("sub.Tensor|sub.Scalar(self, other, alpha=1)", with_alpha<sub>);
  library.define_complex("mul.Tensor|mul.Scalar(self, other)", times);
  library.define_complex("div.Tensor|div.Scalar(self, other)", over);
  library.define_complex("matmul(self, other)", bilinear<multiply>);

  library.define_by_parts(
      "_assert_tensor_metadata|_to_copy|alias|cat|chunk|clone|contiguous|cumsum|detach|expand|fft_fftshift|"
      "fft_ifftshift|flatten.using_ints|flip|gather|index.Tensor|index_select|lift_fresh_copy|mean|mean.dim|"
      "narrow|neg|permute|repeat|reshape|roll|select.int|slice.Tensor|split.Tensor|split_with_sizes|"
      "squeeze.dim|squeeze.dims|stack|sum|sum.dim_IntList|t|to.device|to.dtype|to.dtype_layout|transpose.int|"
      "unbind.int|unflatten.int|unsqueeze|view");
}

}  // namespace taper::ops
