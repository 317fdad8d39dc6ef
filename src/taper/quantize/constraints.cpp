#include "taper/quantize/constraints.h"

#include "taper/ops/core/activation.h"
#include "taper/ops/core/convolution.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/pooling.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/core/resize.h"

namespace taper::quantize {

std::vector<Rule> common_rules() {
  using Operators = std::initializer_list<const ir::Operator*>;
  std::vector<Rule> rules;
  for (const ir::Operator* op :
       Operators{&ops::convolution, &ops::linear, &ops::add, &ops::sub, &ops::mul, &ops::mean, &ops::avg_pool2d,
                 &ops::adaptive_avg_pool2d, &ops::sigmoid, &ops::tanh, &ops::silu, &ops::hardsigmoid, &ops::hardswish,
                 &ops::gelu, &ops::leaky_relu, &ops::elu}) {
    rules.push_back({op});
  }
  for (const ir::Operator* op : Operators{&ops::view, &ops::expand, &ops::permute, &ops::slice, &ops::cat, &ops::pad,
                                          &ops::relu, &ops::clamp, &ops::max_pool2d, &ops::upsample_nearest2d}) {
    rules.push_back({op, Rule::Range::shared});
  }
  return rules;
}

}  // namespace taper::quantize
