#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

/// An unscaled transform along the last axis. A complex tensor is a real one with one more axis, of size 2.
struct Fourier {
  Value input;
  TAPER_ARGUMENTS(input)
};
/// [..., n] to [..., n / 2 + 1, 2]
extern const Op<Fourier> rfft;
/// [..., n, 2] to the same.
extern const Op<Fourier> fft, inverse_fft;

/// `op`, or the matrix product that it decomposes into if the length is so short that this is faster.
Value fastest_transform(const Op<Fourier>& op, Value x);

}  // namespace taper::ops
