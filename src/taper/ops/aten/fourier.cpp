// Fourier transforms and spectrograms. Complex tensors are pairs, as in complex.h.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "taper/ops/aten/common.h"
#include "taper/ops/complex.h"
#include "taper/ops/core/fourier.h"

namespace taper::ops {
namespace {

using Norm = std::optional<std::string>;

/// The numbers are those of the `normalization` of `_fft_r2c`.
enum Scaling : int64_t { unscaled, by_root, by_length };

Scaling scaling_of(const Norm& norm, bool forward) {
  const std::string name = norm.value_or("backward");
  require(name == "backward" || name == "forward" || name == "ortho", "there is no normalization '{}'", name);
  return name == "ortho" ? by_root : (name == "forward") == forward ? by_length : unscaled;
}

Value rescaled(Value x, const Dim& length, int64_t scaling) {
  const Value size = scalar(length, x.dtype());
  return scaling == unscaled ? x : x / (scaling == by_root ? sqrt({size}) : size);
}

/// Crops `axis`, or pads it with zeros.
Value fitted(Value x, int64_t axis, const Dim& size) {
  Dims widths(2 * (x.rank() - axis), 0);
  widths.back() = size - x.dim(axis);
  return pad_constant(x, widths, 0);
}

// These three take an axis that is already wrapped.

Value complex_transform(Value z, int64_t axis, bool forward, int64_t scaling) {
  const Value result = fastest_transform(forward ? fft : inverse_fft, move_axis(z, axis, -2));
  return move_axis(rescaled(result, z.dim(axis), scaling), -2, axis);
}

Value half_spectrum(Value x, int64_t axis, int64_t scaling) {
  return move_axis(rescaled(fastest_transform(rfft, move_axis(to_float(x), axis, -1)), x.dim(axis), scaling), -2, axis);
}

Value real_signal(Value z, int64_t axis, const Dim& length, int64_t scaling) {
  const Value half = fitted(z, axis, floor_div(length, 2) + 1);
  const Value mirrored = conjugate(flip(part(half, axis, 1, length + 1 - half.dim(axis)), {axis}));
  return real_part(complex_transform(cat({{half, mirrored}, axis}), axis, false, scaling));
}

enum class Kind { complex, from_real, to_real };

/// A transform over `dims`, the last of which is the one that is halved. A size of -1 is the natural one.
/// The Hermitian forms are the real ones with the exponent's sign, and so the spectrum's, turned round.
Value transform(Value x, Kind kind, bool forward, const Dims& sizes, const Ints& dims, int64_t scaling) {
  require(!dims.empty() && sizes.size() == dims.size(), "expected a size for each of {} dimensions", dims.size());
  const int64_t rank = kind == Kind::from_real ? x.rank() : x.rank() - 1;
  Ints axes;
  for (const int64_t dim : dims) axes.push_back(wrap_axis(dim, rank));
  for (size_t i = 0; i < axes.size() - (kind == Kind::to_real ? 1 : 0); ++i) {
    if (sizes[i] != -1) x = fitted(x, axes[i], sizes[i]);
  }
  const int64_t last = axes.back();
  if (kind != Kind::complex) axes.pop_back();
  if (kind == Kind::from_real)
    x = forward ? half_spectrum(x, last, scaling) : conjugate(half_spectrum(x, last, scaling));
  for (const int64_t axis : axes) x = complex_transform(x, axis, forward, scaling);
  if (kind != Kind::to_real) return x;
  return real_signal(forward ? conjugate(x) : x, last, sizes.back() != -1 ? sizes.back() : (x.dim(last) - 1) * 2,
                     scaling);
}

/// `real` says that `self` is.
template <Kind kind, bool forward, bool real>
Value many_axes(Value self, const std::optional<Dims>& sizes, const std::optional<Ints>& dims, const Norm& norm) {
  const int64_t rank = real ? self.rank() : self.rank() - 1;
  const Ints axes = dims.value_or(axis_range(sizes ? rank - std::ssize(*sizes) : 0, rank));
  const Value x = real && kind != Kind::from_real ? to_complex(self) : self;
  return transform(x, kind, forward, sizes.value_or(Dims(axes.size(), -1)), axes, scaling_of(norm, forward));
}

template <Kind kind, bool forward, bool real>
Value one_axis(Value self, const std::optional<Dim>& n, int64_t dim, const Norm& norm) {
  return many_axes<kind, forward, real>(self, Dims{n.value_or(-1)}, Ints{dim}, norm);
}

template <Kind kind, bool forward>
void define_transforms(Library& library, std::string_view name) {
  // The library keeps views of the parameters, so those must be literals.
  const auto define = [&](std::string_view suffix, std::string_view parameters, auto of_real, auto of_complex) {
    const std::string full = fmt::format("fft_{}{}", name, suffix);
    library.add(full, {parameters, Aliasing::none, of_real}, Domain::real);
    if (kind != Kind::from_real) library.add(full, {parameters, Aliasing::none, of_complex}, Domain::complex);
  };
  define("", "self, n=None, dim=-1, norm=None", one_axis<kind, forward, true>, one_axis<kind, forward, false>);
  define("2", "self, s=None, dim=[-2, -1], norm=None", many_axes<kind, forward, true>, many_axes<kind, forward, false>);
  define("n", "self, s=None, dim=None, norm=None", many_axes<kind, forward, true>, many_axes<kind, forward, false>);
}

Value real_to_complex(Value self, const Ints& dims, int64_t scaling, bool onesided) {
  return transform(onesided ? self : to_complex(self), onesided ? Kind::from_real : Kind::complex, true,
                   Dims(dims.size(), -1), dims, scaling);
}

Value complex_to_complex(Value self, const Ints& dims, int64_t scaling, bool forward) {
  return transform(self, Kind::complex, forward, Dims(dims.size(), -1), dims, scaling);
}

Value complex_to_real(Value self, const Ints& dims, int64_t scaling, const Dim& length) {
  return transform(self, Kind::to_real, false, with_size(Dims(dims.size(), -1), std::ssize(dims) - 1, length), dims,
                   scaling);
}

template <bool inverse>
Value shift_zero_frequency(Value self, const std::optional<Ints>& dims) {
  for (const int64_t dim : dims.value_or(axis_range(0, self.rank()))) {
    const Dim cut = floor_div(self.dim(dim) + (inverse ? 0 : 1), 2);
    self = cat({{part(self, dim, cut), part(self, dim, 0, cut)}, wrap_axis(dim, self.rank())});
  }
  return self;
}

/// The window, or ones, in the middle of `length` zeros.
Value centered_window(MaybeValue window, std::optional<int64_t> given, int64_t length, DType dtype) {
  const Value values = window.value_or(full({{given.value_or(length)}, 1, dtype}));
  const Dim before = floor_div(length - values.dim(0), 2);
  return pad_constant(values, {before, length - values.dim(0) - before}, 0);
}

/// A complex result and its real view are the same pairs, so `return_complex` changes nothing.
Value stft(Value self, int64_t length, std::optional<int64_t> hop, std::optional<int64_t> window_length,
           MaybeValue window, bool center, const std::string& pad_mode, bool normalized, std::optional<bool> onesided,
           std::optional<bool> /*return_complex*/, std::optional<bool> align_to_window) {
  require(align_to_window != true, "align_to_window is not supported");
  const Value signal = center ? pad_in_mode(self, {length / 2, length / 2}, pad_mode, {}) : self;
  const int64_t step = hop.value_or(length / 4);
  const Value frames = unfold(signal, -1, length, step) * centered_window(window, window_length, length, self.dtype());
  return transpose(real_to_complex(frames, {-1}, normalized ? by_root : unscaled, onesided.value_or(true)), -2, -3);
}

/// The sum of frames [..., count, length] that start `step` apart.
Value overlap_add(Value frames, int64_t step) {
  const int64_t axis = frames.rank() - 2;
  const Value lines = with_axes(frames, axis, axis + 2, {frames.dim(-2) * frames.dim(-1)});
  const Value blank =
      full({with_size(lines.shape(), axis, (frames.dim(-2) - 1) * step + frames.dim(-1)), 0, frames.dtype()});
  return scatter_add(
      {blank, axis, expand({flat(window_positions(frames.dim(-2), frames.dim(-1), step)), lines.shape()}), lines});
}

/// Only the first half of the spectrum is read either way, so `onesided` changes nothing.
Value inverse_stft(Value self, int64_t length, std::optional<int64_t> hop, std::optional<int64_t> window_length,
                   MaybeValue window, bool center, bool normalized, std::optional<bool> /*onesided*/,
                   const std::optional<Dim>& wanted, bool return_complex) {
  require(!return_complex, "a complex signal is not supported");
  const int64_t step = hop.value_or(length / 4);
  const Value weights = centered_window(window, window_length, length, self.dtype());
  const Value frames = real_signal(transpose(self, -2, -3), self.rank() - 2, length, normalized ? by_root : by_length);
  const Value signal =
      overlap_add(frames * weights, step) / overlap_add(expand({weights * weights, {frames.dim(-2), length}}), step);
  const int64_t margin = center ? length / 2 : 0;
  return fitted(part(signal, -1, margin), signal.rank() - 1, wanted.value_or(signal.dim(-1) - Dim(margin) * 2));
}

/// Where each element of a window lies in its period, from 0 to 1. A lone element is in the middle.
Value window_phase(const Dim& length, bool periodic) {
  const Value phase = counting(length, DType::f64) / (periodic ? length : length - 1);
  return length == 1 ? filled_like(phase, 0.5) : phase;
}

Value hamming_window(const Dim& length, bool periodic, double alpha, double beta, DType dtype) {
  if (length == 1) return full({{1}, 1, dtype});
  return cast({alpha - cos({window_phase(length, periodic) * (2 * std::numbers::pi)}) * beta, dtype});
}

Value blackman_window(const Dim& length, bool periodic, DType dtype) {
  const Value angle = window_phase(length, periodic) * (2 * std::numbers::pi);
  return cast({0.42 - cos({angle}) * 0.5 + cos({angle * 2}) * 0.08, dtype});
}

}  // namespace

void add_aten_fourier(Library& library) {
  define_transforms<Kind::complex, true>(library, "fft");
  define_transforms<Kind::complex, false>(library, "ifft");
  define_transforms<Kind::from_real, true>(library, "rfft");
  define_transforms<Kind::from_real, false>(library, "ihfft");
  define_transforms<Kind::to_real, false>(library, "irfft");
  define_transforms<Kind::to_real, true>(library, "hfft");
  library.define("_fft_r2c(self, dim, normalization, onesided)", real_to_complex);
  library.define_complex("_fft_c2c(self, dim, normalization, forward)", complex_to_complex);
  library.define_complex("_fft_c2r(self, dim, normalization, last_dim_size)", complex_to_real);
  library.define("fft_fftshift(self, dim=None)", shift_zero_frequency<false>);
  library.define("fft_ifftshift(self, dim=None)", shift_zero_frequency<true>);

  library.define(
      "stft.center(self, n_fft, hop_length=None, win_length=None, window=None, center=True, pad_mode='reflect', "
      "normalized=False, onesided=None, return_complex=None, align_to_window=None)",
      stft);
  library.define(
      "stft(self, n_fft, hop_length=None, win_length=None, window=None, center=False, pad_mode='reflect', "
      "normalized=False, onesided=None, return_complex=None, align_to_window=None)",
      stft);
  library.define_complex(
      "istft(self, n_fft, hop_length=None, win_length=None, window=None, center=True, normalized=False, "
      "onesided=None, length=None, return_complex=False)",
      inverse_stft);
  library.define(
      "hamming_window|hamming_window.periodic|hamming_window.periodic_alpha|hamming_window.periodic_alpha_beta"
      "(window_length, periodic=True, alpha=0.54, beta=0.46, dtype=None)",
      hamming_window);
  library.define(
      "hann_window|hann_window.periodic(window_length, periodic=True, dtype=None)",
      [](const Dim& length, bool periodic, DType dtype) { return hamming_window(length, periodic, 0.5, 0.5, dtype); });
  library.define("blackman_window|blackman_window.periodic(window_length, periodic=True, dtype=None)", blackman_window);
}

}  // namespace taper::ops
