#include "kernel.h"

#include <cmath>

#include "taper/kernels/drivers/arguments.h"

namespace demo {
namespace {

using taper::DType;
using taper::Tensor;

// The arguments come from a file. `run` checks their count and kinds, and the kernel checks the rest.
taper::Status swiglu(const Tensor& gate, const Tensor& up, double beta, taper::kernels::Output out) {
  TAPER_EXPECT(gate.dtype() == DType::f32 && up.dtype() == DType::f32 && out.dtype() == DType::f32, "expected float32");
  TAPER_EXPECT(gate.shape() == up.shape(), "the shapes ", gate.shape(), " and ", up.shape(), " differ");
  TAPER_TRY(out.resize(gate.shape()).status());
  for (int64_t i = 0, count = gate.numel(); i < count; ++i) {
    const double x = gate.data<float>()[i];
    out.tensor().data<float>()[i] = static_cast<float>(x / (1 + std::exp(-beta * x)) * up.data<float>()[i]);
  }
  return {};
}

}  // namespace

const taper::kernels::Kernel swiglu_kernel{"demo::swiglu.out", taper::kernels::run<swiglu>};

}  // namespace demo
