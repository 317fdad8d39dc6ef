#include "taper/ops/core/fourier.h"

#include <numbers>

#include "taper/ops/core/factory.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

namespace taper::ops {
namespace {

constexpr int64_t longest_matrix = 512;

Type infer_rfft(const Fourier& args) {
  const Dims batch = sub_shape(args.input.shape(), 0, args.input.rank() - 1);
  return {same_float(args).dtype, joined(batch, {floor_div(args.input.dim(-1), 2) + 1, 2})};
}

Type infer_fft(const Fourier& args) {
  require(args.input.rank() >= 2 && args.input.dim(-1) == 2, "expected a complex vector, got {}", args.input.type());
  return same_float(args);
}

/// The real and imaginary parts of exp(sign * 2 pi i * row * column / length), each [rows, 1, length].
Values roots_of_unity(const Dim& rows, const Dim& length, int sign, DType dtype) {
  const Value turns = promoted(remainder, view({arange({rows}), {rows, 1, 1}}) * arange({length}), length);
  const Value angle = cast({turns, DType::f64}) * (sign * 2 * std::numbers::pi) / length;
  // A real signal's spectrum is exactly real at half the length, and its phase there depends on that.
  return {cast({cos({angle}), dtype}), cast({choose(equal(turns * 2, length), 0, sin({angle})), dtype})};
}

Value decompose_rfft(const Fourier& args) {
  const Type type = infer_rfft(args);
  const Dim& length = args.input.dim(-1);
  const Dim& bins = type.shape[type.shape.size() - 2];
  const Value matrix = view({cat({roots_of_unity(bins, length, -1, type.dtype), 1}), {bins * 2, length}});
  return view({linear({args.input, matrix, {}}), type.shape});
}

template <int sign>
Value decompose_fft(const Fourier& args) {
  const Value x = args.input;
  const Dim& length = x.dim(-2);
  const Values roots = roots_of_unity(length, length, sign, x.dtype());
  const auto pairs = [](Value a, Value b) { return cat({{unsqueeze(a, 3), unsqueeze(b, 3)}, 3}); };
  const Value matrix = cat({{pairs(roots[0], -roots[1]), pairs(roots[1], roots[0])}, 1});
  const Value flat = view({x, joined(sub_shape(x.shape(), 0, x.rank() - 2), {length * 2})});
  return view({linear({flat, view({matrix, {length * 2, length * 2}}), {}}), x.shape()});
}

/// The flag asks `rfft` for half of the spectrum, and `fft` for the forward direction.
template <bool flag>
Arguments fft_kernel_arguments(const Fourier& args) {
  return pack_fields(args.input, Ints{-1}, 0, flag);
}

}  // namespace

constexpr Op<Fourier> rfft({"aten.rfft", infer_rfft, "taper::rfft.out", fft_kernel_arguments<true>, decompose_rfft});
constexpr Op<Fourier> fft({"aten.fft", infer_fft, "taper::fft.out", fft_kernel_arguments<true>, decompose_fft<-1>});
constexpr Op<Fourier> inverse_fft({"aten.inverse_fft", infer_fft, "taper::fft.out", fft_kernel_arguments<false>,
                                   decompose_fft<1>});

Value fastest_transform(const Op<Fourier>& op, Value x) {
  const Dim numbers = &op == &rfft ? x.dim(-1) : x.dim(-2) * 2;
  return numbers.is_static() && numbers.value() <= longest_matrix ? op.decompose({x}).front() : op({x});
}

void add_core_fourier(Library& library) { library.add({&rfft, &fft, &inverse_fft}); }

}  // namespace taper::ops
