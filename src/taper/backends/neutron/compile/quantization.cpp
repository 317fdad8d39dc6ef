#include "taper/backends/neutron/compile/quantization.h"

#include "taper/ops/core/activation.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/indexing.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/pooling.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/core/resize.h"

namespace taper::backends::neutron {

quantize::Grid fixed_grid(quantize::Interval range) {
  return quantize::fixed_grid(range, {DType::i8, INT8_MIN, INT8_MAX, false});
}

quantize::Constraints quantization_constraints() {
  using Operators = std::initializer_list<const ir::Operator*>;
  using Range = quantize::Rule::Range;
  std::vector<quantize::Rule> rules = {{&ops::sigmoid, Range::fixed, probabilities},
                                       {&ops::softmax, Range::fixed, probabilities},
                                       {&ops::tanh, Range::fixed, tanh_range},
                                       {.op = &ops::matmul, .symmetric_operands = true},
                                       {.op = &ops::bmm, .symmetric_operands = true}};
  for (const ir::Operator* op :
       Operators{&ops::convolution, &ops::linear, &ops::add, &ops::sub, &ops::mul, &ops::prelu, &ops::abs, &ops::neg,
                 &ops::exp, &ops::log, &ops::rsqrt, &ops::leaky_relu, &ops::hardswish}) {
    rules.push_back({op});
  }
  for (const ir::Operator* op : Operators{
           &ops::view, &ops::permute, &ops::slice, &ops::index_select, &ops::cat, &ops::pad, &ops::relu, &ops::clamp,
           &ops::maximum, &ops::minimum, &ops::mean, &ops::sum, &ops::amax, &ops::amin, &ops::max_pool2d,
           &ops::avg_pool2d, &ops::adaptive_avg_pool2d, &ops::upsample_nearest2d, &ops::upsample_bilinear2d}) {
    rules.push_back({op, Range::shared});
  }
  return {.schemes = {quantize::Scheme::int8},
          .rules = rules,
          .integers_only = true,
          .per_channel_linear = false,
          .spares_wide_ranges = true};
}

}  // namespace taper::backends::neutron
