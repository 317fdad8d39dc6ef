// Random numbers. Every process draws the same sequence, which is not the one that PyTorch draws.

#include <atomic>
#include <cmath>
#include <numbers>

#include "taper/kernels/drivers/arguments.h"
#include "taper/kernels/families.h"

namespace taper::kernels {
namespace {

/// A number in [0, 1) with `bits` random bits: SplitMix64 over a counter that all threads share.
double uniform(int bits) {
  static std::atomic<size_t> counter;
  uint64_t z = (counter.fetch_add(1, std::memory_order_relaxed) + uint64_t{1}) * 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
  return std::ldexp(static_cast<double>((z ^ (z >> 31)) >> (64 - bits)), -bits);
}

/// With no more bits than the dtype keeps, so that rounding never gives 1.
double uniform_in(DType dtype) {
  return uniform(dtype == DType::f64 ? 53 : dtype == DType::f32 ? 24 : dtype == DType::f16 ? 11 : 8);
}

double normal_in(DType /*dtype*/) {
  const double radius = std::sqrt(-2 * std::log1p(-uniform(53)));
  return radius * std::cos(2 * std::numbers::pi * uniform(53));
}

template <double (*draw)(DType)>
Status sample(const Shape& sizes, Output out) {
  TAPER_ASSIGN(const View result, out.resize(sizes));
  Writer<double> writer(result);
  for (int64_t left = result.numel(); left > 0; --left) writer.put(draw(result.dtype));
  return {};
}

Status dropout(const View& input, double p, std::optional<bool> train, Output out, Output mask) {
  TAPER_EXPECT(p >= 0 && p <= 1, "expected a probability between 0 and 1");
  TAPER_ASSIGN(const View result, out.resize(input.shape));
  TAPER_ASSIGN(const View flags, mask.resize(input.shape));
  const double chance = train.value_or(true) ? p : 0;
  Reader<double> reader(input);
  Writer<double> values(result);
  Writer<int64_t> kept(flags);
  for (int64_t left = result.numel(); left > 0; --left) {
    const bool keep = uniform(53) >= chance;
    values.put(reader.next() * (keep ? 1 / (1 - chance) : 0));
    kept.put(keep ? 1 : 0);
  }
  return {};
}

}  // namespace

#define TAPER_TABLE(KERNEL)                        \
  KERNEL(aten, native_dropout, out, run<dropout>)  \
  KERNEL(aten, rand, out, run<sample<uniform_in>>) \
  KERNEL(aten, randn, out, run<sample<normal_in>>)

TAPER_KERNEL_FAMILY(random_kernels, TAPER_TABLE)

}  // namespace taper::kernels
