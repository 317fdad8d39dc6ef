#include "taper/inspect/judge.h"

#include <algorithm>
#include <cmath>

#include "taper/ops/core/quantization.h"

namespace taper::inspect {
namespace {

using ir::Node;
using ir::Value;

/// How many times the worst trial's error still counts as noise.
constexpr double margin = 4;
/// A trial's jitter, as a share of the tolerance.
constexpr double jitter_share = 0.2;
/// Integer kernels round their bias and their multiplier, which moves results by up to this share of a step.
constexpr double step_jitter = 0.25;
constexpr double activation_levels = 127;
/// Approximations of functions such as GELU err by this much where the true result vanishes.
constexpr double absolute_floor = 1e-6;

double rms_of(const HostTensor& tensor) { return std::sqrt(Gap(tensor, tensor).reference_mean_square()); }

bool runs_in_half(const Node& node, const MethodDebug& debug) {
  return !node.covers().empty() && !debug.sources.empty() && debug.sources[node.covers()[0]->index].in_half;
}

/// The tolerance of the coarsest float that the work touches; 0 if it has none.
double tolerance_of(Value value, const Evaluator::Derivation& derivation, const MethodDebug& debug) {
  double tolerance = rounding_tolerance(value.dtype());
  for (const Node* node : derivation.nodes) {
    if (runs_in_half(*node, debug)) tolerance = std::max(tolerance, rounding_tolerance(DType::f16));
    for (const Value input : node->inputs()) tolerance = std::max(tolerance, rounding_tolerance(input.dtype()));
  }
  return tolerance;
}

/// Scaled down for small inputs, so that a fault among small activations still shows.
double floor_of(Value value, const Evaluator::Derivation& derivation) {
  double scale = 0;
  for (const auto& [given, tensor] : derivation.given) {
    if (is_float(given.dtype())) scale = std::max(scale, rms_of(tensor));
  }
  return value.dtype() == DType::f64 ? 0 : absolute_floor * std::min(scale, 1.0);
}

/// A lone tie flips in about half of the trials, so small results get many. Long derivations average ties out.
int trials_for(const Evaluator::Result& expected) {
  return expected.tensor.numel() <= 4096 && expected.derivation->nodes.size() <= 32 ? 24 : 6;
}

}  // namespace

/// One repetition of a derivation, with noise.
class Judge::Trial {
 public:
  Trial(const Judge& judge, int number) : judge_(judge), state_(static_cast<uint64_t>(number) << 48) {}

  HostTensor run(Value value, const Evaluator::Derivation& derivation) {
    Evaluator evaluator(
        derivation.given, derivation.sizes, {value}, [this](const Node& node, Value operand, const HostTensor& tensor) {
          return disturbed(operand, tensor, step_for(node, operand, tensor), runs_in_half(node, judge_.debug_));
        });
    return disturbed(value, evaluator.take(value).tensor, 0, false);
  }

 private:
  /// Uniform from -1 to 1.
  double draw() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<double>(static_cast<int32_t>(state_ >> 32)) * 0x1p-31;
  }

  /// The width of the noise that quantization adds to this operand, besides that of its own grid.
  double step_for(const Node& node, Value operand, const HostTensor& tensor) const {
    if (const auto quantize = node.as(ops::quantize_per_tensor)) return 2 * step_jitter * quantize->scale;
    // A back end may choose its range for each row, or for the whole tensor.
    if (node.as(ops::fake_quantize_dynamic)) return Gap(tensor, tensor).peak() / activation_levels;
    const auto& sources = judge_.debug_.sources;
    const uint32_t levels =
        node.covers().empty() || sources.empty() ? 0 : sources[node.covers()[0]->index].weight_levels;
    if (levels == 0 || !is_float(tensor.dtype())) return 0;
    if (!judge_.index_.is_fixed(operand)) {
      const auto grid = judge_.grids_.find(operand);
      return std::max(Gap(tensor, tensor).peak() / activation_levels,
                      grid != judge_.grids_.end() ? grid->second.scale : 0.0);
    }
    // Biases and the statistics of norms stay in float, or in 32 bits.
    return tensor.shape().rank() < 2 ? 0 : Gap(tensor, tensor).peak() / levels;
  }

  HostTensor disturbed(Value value, const HostTensor& tensor, double step, bool in_half) {
    // An exponent or a bound is exact in the program too.
    const bool is_literal = value.constant() != nullptr && value.rank() == 0;
    if (!is_float(tensor.dtype()) || is_literal) return tensor;
    const auto found = judge_.grids_.find(value);
    const Grid* grid = found != judge_.grids_.end() ? &found->second : nullptr;
    const double jitter = jitter_share * rounding_tolerance(in_half ? DType::f16 : tensor.dtype());
    // Masks hold the largest float, which must not grow to infinity.
    const double limit = 0.9 * largest(tensor.dtype());
    const auto disturb = [&](auto* elements, int64_t count) {
      for (auto& element : std::span(elements, count)) {
        if (std::abs(element) > limit) continue;
        const double noisy = element + (step != 0 ? step / 2 : element * jitter) * draw();
        element = grid != nullptr ? snapped(noisy, *grid) : noisy;
      }
    };
    HostTensor result = is_half(tensor.dtype()) ? tensor.converted(DType::f32) : HostTensor::copy_of(tensor.view());
    if (result.dtype() == DType::f32) disturb(result.mutable_data<float>(), result.numel());
    if (result.dtype() == DType::f64) disturb(result.mutable_data<double>(), result.numel());
    return result.converted(tensor.dtype());
  }

  static double largest(DType dtype) { return dtype == DType::f16 ? 65504 : dtype == DType::f64 ? 1.7e308 : 3.3e38; }

  double snapped(double real, const Grid& grid) {
    const double integer = std::nearbyint(real / grid.scale + 2 * step_jitter * draw()) + grid.zero_point;
    return (std::clamp<double>(integer, grid.min, grid.max) - grid.zero_point) * grid.scale;
  }

  const Judge& judge_;
  uint64_t state_;
};

double rounding_tolerance(DType dtype) {
  switch (dtype) {
    case DType::f64: return 1e-9;
    case DType::f32: return 1e-4;
    case DType::f16: return 5e-3;
    case DType::bf16: return 4e-2;
    default: return 0;
  }
}

Judge::Judge(const SourceIndex& index, const MethodDebug& debug) : index_(index), debug_(debug) {
  for (const auto& [output, grid] : debug.quantized) {
    // The first rounding is the one that is compared.
    if (const Value value = index.find(output); value && grid.scale > 0) grids_.try_emplace(value, grid);
  }
}

Judge::Verdict Judge::judge(Value value, const Evaluator::Result& expected, const Gap& own) const {
  const Evaluator::Derivation& derivation = *expected.derivation;
  const double size = std::sqrt(own.reference_mean_square());
  const double tolerance = is_float(value.dtype()) ? tolerance_of(value, derivation, debug_) : 0;
  double allowed = tolerance * size;
  double allowed_non_finite = 0;
  const auto passes = [&] {
    return std::sqrt(own.mse()) <= allowed && static_cast<double>(own.non_finite_mismatches()) <= allowed_non_finite;
  };
  if (!passes() && is_float(value.dtype())) allowed += floor_of(value, derivation);
  for (int number = 0; !passes() && number < trials_for(expected); ++number) {
    try {
      const Gap noise(expected.tensor, Trial(*this, number).run(value, derivation));
      allowed = std::max(allowed, margin * std::sqrt(noise.mse()));
      allowed_non_finite = std::max(allowed_non_finite, margin * static_cast<double>(noise.non_finite_mismatches()));
    } catch (const Error&) {
      return {false, HUGE_VAL};  // A rounding changes a size or an index, so no result can be blamed.
    }
  }
  return {!passes(), size > 0 ? allowed / size : 0};
}

}  // namespace taper::inspect
