// Fourier transforms. A complex tensor is a real one with a last axis of size 2, which `dims` do not count.

#include <cmath>
#include <numbers>

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/drivers/groups.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

struct Complex {
  double real, imaginary;
};

Complex conjugate(Complex z) { return {z.real, -z.imaginary}; }

/// A transform of one length, by Cooley and Tukey's splitting at each prime factor.
struct Transform {
  int64_t length;
  Complex* roots;  ///< The `length` roots of unity, clockwise for a forward transform.
  Complex* spare;

  void apply(const Complex* input, int64_t stride, Complex* output) const {
    const int64_t count = length / stride;
    if (count == 1) {
      *output = *input;
      return;
    }
    int64_t radix = 2;
    while (count % radix != 0) ++radix;
    const int64_t part = count / radix;
    for (int64_t r = 0; r < radix; ++r) apply(input + r * stride, stride * radix, output + r * part);
    for (int64_t k = 0, own = 0; k < count; ++k, own = own + 1 < part ? own + 1 : 0) {
      Complex sum{0, 0};
      for (int64_t r = 0, turn = 0; r < radix; ++r, turn += k * stride) {
        if (turn >= length) turn -= length;
        const Complex a = output[r * part + own];
        const Complex b = roots[turn];
        sum = {sum.real + a.real * b.real - a.imaginary * b.imaginary,
               sum.imaginary + a.real * b.imaginary + a.imaginary * b.real};
      }
      spare[k] = sum;
    }
    for (int64_t k = 0; k < count; ++k) output[k] = spare[k];
  }
};

enum class Mapping { real_to_complex, complex_to_complex, complex_to_real };

struct Pass {
  Mapping mapping;
  int axis;
  bool forward;
  int64_t normalization;  ///< 0 for none, 1 to divide by the root of the length, 2 to divide by the length.
};

/// Transforms along one axis. The complex side of a real transform may hold only the first half of the spectrum.
Status transform(const View& from, const View& to, Pass pass, Scratch scratch) {
  const bool real_input = pass.mapping == Mapping::real_to_complex;
  const bool real_output = pass.mapping == Mapping::complex_to_real;
  const int64_t given = from.shape[pass.axis];
  const int64_t wanted = to.shape[pass.axis];
  const int64_t length = real_output ? wanted : given;
  TAPER_EXPECT(length > 0, "cannot transform an empty dimension");
  TAPER_ASSIGN(Complex * memory, scratch.take<Complex>(4 * length));
  const Transform plan{length, memory, memory + length};
  Complex* input = memory + 2 * length;
  Complex* output = memory + 3 * length;
  const auto size = static_cast<double>(length);
  for (int64_t k = 0; k < length; ++k) {
    const double angle = (pass.forward ? -2 : 2) * std::numbers::pi * static_cast<double>(k) / size;
    plan.roots[k] = {std::cos(angle), 2 * k == length ? 0 : std::sin(angle)};
  }
  const double divisor = pass.normalization == 0 ? 1 : pass.normalization == 1 ? std::sqrt(size) : size;

  const Axes axes = axis_bit(pass.axis) | axis_bit(real_input ? from.rank() : from.rank() - 1);
  Reader<double> reader(from.move_last(axes));
  Writer<double> writer(to.move_last(axes));
  for (int64_t lines = Groups(from, axes).count; lines > 0; --lines) {
    for (int64_t k = 0; k < length; ++k) {
      input[k] = k < given ? Complex{reader.next(), real_input ? 0 : reader.next()} : conjugate(input[length - k]);
    }
    plan.apply(input, 1, output);
    for (int64_t k = 0; k < wanted; ++k) {
      writer.put(output[k].real / divisor);
      // The spectrum of a real signal is exactly real at both ends, and its phase there depends on it.
      if (!real_output) writer.put(real_input && (k == 0 || 2 * k == length) ? 0 : output[k].imaginary / divisor);
    }
  }
  return {};
}

Status transform_in_place(const View& data, Axes axes, bool forward, int64_t normalization, Scratch scratch) {
  for (int axis = 0; axis < data.rank(); ++axis) {
    if ((axes & axis_bit(axis)) == 0) continue;
    TAPER_TRY(transform(data, data, {Mapping::complex_to_complex, axis, forward, normalization}, scratch));
  }
  return {};
}

/// The rank of a complex tensor, without its last axis.
Result<int> complex_rank(const View& view) {
  TAPER_EXPECT(view.rank() > 0 && view.shape[view.rank() - 1] == 2,
               "expected pairs of real and imaginary parts, found ", view.shape);
  return view.rank() - 1;
}

Result<Axes> transformed_axes(const Shape& dims, int rank) {
  TAPER_EXPECT(dims.rank() > 0 && rank > 0, "expected at least one dimension to transform");
  return wrap_axes(dims, rank);
}

Status real_to_complex(const View& self, const Shape& dims, int64_t normalization, bool onesided, Output out,
                       Scratch scratch) {
  TAPER_ASSIGN(const Axes axes, transformed_axes(dims, self.rank()));
  const int last = *wrap_axis(dims[dims.rank() - 1], self.rank());
  TAPER_ASSIGN(Shape shape, spliced(self.shape, self.rank(), self.rank(), {2}));
  if (onesided) shape[last] = shape[last] / 2 + 1;
  TAPER_ASSIGN(const View result, out.resize(shape));
  TAPER_TRY(transform(self, result, {Mapping::real_to_complex, last, true, normalization}, scratch));
  return transform_in_place(result, axes & ~axis_bit(last), true, normalization, scratch);
}

Status complex_to_complex(const View& self, const Shape& dims, int64_t normalization, bool forward, Output out,
                          Scratch scratch) {
  TAPER_ASSIGN(const int rank, complex_rank(self));
  TAPER_ASSIGN(const Axes axes, transformed_axes(dims, rank));
  TAPER_TRY(out.assign(self));
  return transform_in_place(out.tensor(), axes, forward, normalization, scratch);
}

Status complex_to_real(const View& self, const Shape& dims, int64_t normalization, int64_t length, Output out,
                       Scratch scratch) {
  TAPER_ASSIGN(const int rank, complex_rank(self));
  TAPER_ASSIGN(const Axes axes, transformed_axes(dims, rank));
  const int last = *wrap_axis(dims[dims.rank() - 1], rank);
  TAPER_EXPECT(self.shape[last] > length / 2, "a signal of length ", length, " needs ", length / 2 + 1,
               " frequencies, found ", self.shape[last]);
  Shape shape(self.shape.span().first(rank));
  shape[last] = length;
  TAPER_ASSIGN(const View result, out.resize(shape));
  TAPER_ASSIGN(double* elements, scratch.take<double>(self.numel()));
  const View spectrum(DType::f64, self.shape, elements);
  copy(self, spectrum);
  TAPER_TRY(transform_in_place(spectrum, axes & ~axis_bit(last), false, normalization, scratch));
  return transform(spectrum.narrow(last, 0, length / 2 + 1), result,
                   {Mapping::complex_to_real, last, false, normalization}, scratch);
}

size_t line_scratch(EValue::List args) { return 4 * sizeof(Complex) * longest_axis(args, 0); }

size_t spectrum_scratch(EValue::List args) {
  if (longest_axis(args, 0) == 0) return 0;
  return 2 * line_scratch(args) + sizeof(double) * least(args[0]->tensor().numel(), max_extent);
}

Status view_as_real(const View& self, Output out) {
  TAPER_TRY(complex_rank(self).status());
  return out.assign(self);
}

Status conjugated(const View& self, Output out) {
  TAPER_TRY(view_as_real(self, out));
  const View result = out.tensor();
  for (int64_t i = 1; i < result.numel(); i += 2) store(result, i, -load(result, i));
  return {};
}

}  // namespace

// ExecuTorch's own kernels need its complex dtypes, so files that hold pairs use the names in `taper`.
#define TAPER_TABLE(KERNEL)                                           \
  KERNEL(aten, _conj_physical, out, run<conjugated>)                  \
  KERNEL(aten, _fft_c2r, out, run<complex_to_real>, spectrum_scratch) \
  KERNEL(aten, _fft_r2c, out, run<real_to_complex>, line_scratch)     \
  KERNEL(aten, view_as_real_copy, out, run<view_as_real>)             \
  KERNEL(taper, fft, out, run<complex_to_complex>, line_scratch)      \
  KERNEL(taper, rfft, out, run<real_to_complex>, line_scratch)

TAPER_KERNEL_FAMILY(fourier_kernels, TAPER_TABLE)

}  // namespace taper::kernels
