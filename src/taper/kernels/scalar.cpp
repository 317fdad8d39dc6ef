// Arithmetic on sizes and other Python numbers, as Python does it.

#include <cmath>

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/drivers/arithmetic.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

template <class T>
using Binary = T (*)(T, T);

bool are_whole(Scalar a, Scalar b) { return !is_float(a.dtype()) && !is_float(b.dtype()); }

template <class T>
Status set(EValue& result, T value) {
  result = EValue(value);
  return {};
}

template <class T>
T minus(T a, T b) {
  return plus(a, negated(b));
}

template <Binary<double> real, Binary<int64_t> integer>
Status arithmetic(Scalar a, Scalar b, EValue& result) {
  return are_whole(a, b) ? set(result, integer(a.integer(), b.integer())) : set(result, real(a.real(), b.real()));
}

template <Binary<double> real, Binary<int64_t> integer>
Status division(Scalar a, Scalar b, EValue& result) {
  TAPER_EXPECT(b.real() != 0, "division by zero");
  return arithmetic<real, integer>(a, b, result);
}

Status true_division(double a, double b, EValue& result) {
  TAPER_EXPECT(b != 0, "division by zero");
  return set(result, a / b);
}

/// The template arguments are the answers for a < b, a == b and a > b.
template <bool below, bool equal, bool above>
Status compare(Scalar a, Scalar b, EValue& result) {
  const auto answer = [](auto x, auto y) { return x < y ? below : x > y ? above : x == y && equal; };
  return set(result, are_whole(a, b) ? answer(a.integer(), b.integer()) : answer(a.real(), b.real()));
}

template <double (*rounded)(double)>
Status to_integer(Scalar a, EValue& result) {
  TAPER_EXPECT(!is_float(a.dtype()) || std::abs(a.real()) < 0x1p63, "the number does not fit an int64");
  return set(result, is_float(a.dtype()) ? static_cast<int64_t>(rounded(a.real())) : a.integer());
}

Status to_real(double a, EValue& result) { return set(result, a); }
Status negate(Scalar a, EValue& result) {
  return is_float(a.dtype()) ? set(result, -a.real()) : set(result, negated(a.integer()));
}
Status invert(bool a, EValue& result) { return set(result, !a); }

Status item(Operand self, EValue& result) {
  const View view = self.view();
  TAPER_EXPECT(view.numel() == 1, "expected one element, found ", view.shape);
  if (view.dtype == DType::boolean) return set(result, load<int64_t>(view, 0) != 0);
  return is_float(view.dtype) ? set(result, load<double>(view, 0)) : set(result, load<int64_t>(view, 0));
}

Status choose(bool condition, Scalar a, Scalar b, EValue& result) { return item(condition ? a : b, result); }

// These two take an Output because they read only the shape, so the tensor need not have data.
Status size(Output self, int64_t dim, EValue& result) {
  TAPER_EXPECT(self.tensor().rank() > 0, "a 0-d tensor has no dimension ", dim);
  TAPER_ASSIGN(const int axis, wrap_axis(dim, self.tensor().rank()));
  return set(result, self.tensor().size(axis));
}

Status numel(Output self, EValue& result) { return set(result, self.tensor().numel()); }

Status check(const View& holds, std::string_view message) {
  TAPER_EXPECT(holds.numel() == 1, "expected one element, found ", holds.shape);
  TAPER_EXPECT(load<int64_t>(holds, 0) != 0, message);
  return {};
}

}  // namespace

#define TAPER_TABLE(KERNEL)                                                                    \
  KERNEL(aten, _local_scalar_dense, , run<item>)                                               \
  KERNEL(aten, sym_numel, , run<numel>)                                                        \
  KERNEL(aten, sym_size, int, run<size>)                                                       \
  KERNEL(executorch_prim, add, Scalar, run<arithmetic<plus, plus>>)                            \
  KERNEL(executorch_prim, ceil, Scalar, run<to_integer<std::ceil>>)                            \
  KERNEL(executorch_prim, eq, Scalar, run<compare<false, true, false>>)                        \
  KERNEL(executorch_prim, floordiv, int, run<division<floored_quotient, floored_quotient>>)    \
  KERNEL(executorch_prim, floordiv, Scalar, run<division<floored_quotient, floored_quotient>>) \
  KERNEL(executorch_prim, ge, Scalar, run<compare<false, true, true>>)                         \
  KERNEL(executorch_prim, gt, Scalar, run<compare<false, false, true>>)                        \
  KERNEL(executorch_prim, le, Scalar, run<compare<true, true, false>>)                         \
  KERNEL(executorch_prim, lt, Scalar, run<compare<true, false, false>>)                        \
  KERNEL(executorch_prim, mod, int, run<division<floored_remainder, floored_remainder>>)       \
  KERNEL(executorch_prim, mod, Scalar, run<division<floored_remainder, floored_remainder>>)    \
  KERNEL(executorch_prim, mul, Scalar, run<arithmetic<multiplied, multiplied>>)                \
  KERNEL(executorch_prim, neg, Scalar, run<negate>)                                            \
  KERNEL(executorch_prim, round, Scalar, run<to_integer<std::nearbyint>>)                      \
  KERNEL(executorch_prim, sub, Scalar, run<arithmetic<minus, minus>>)                          \
  KERNEL(executorch_prim, sym_float, Scalar, run<to_real>)                                     \
  KERNEL(executorch_prim, sym_int, Scalar, run<to_integer<std::trunc>>)                        \
  KERNEL(executorch_prim, sym_ite, Scalar, run<choose>)                                        \
  KERNEL(executorch_prim, sym_max, Scalar, run<arithmetic<maximum, maximum>>)                  \
  KERNEL(executorch_prim, sym_min, Scalar, run<arithmetic<minimum, minimum>>)                  \
  KERNEL(executorch_prim, sym_not, Scalar, run<invert>)                                        \
  KERNEL(executorch_prim, truediv, Scalar, run<true_division>)                                 \
  KERNEL(executorch_prim, trunc, Scalar, run<to_integer<std::trunc>>)                          \
  KERNEL(taper, check, , run<check>)

TAPER_KERNEL_FAMILY(scalar_kernels, TAPER_TABLE)

}  // namespace taper::kernels
