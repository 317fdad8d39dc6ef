#include <cmath>

#include "taper/ops/aten/common.h"
#include "taper/ops/core/attention.h"
#include "taper/ops/core/matrix.h"

namespace taper::ops {
namespace {

/// `beta * self + alpha * product(a, b)`
template <Value (*product)(Value, Value)>
Value add_product(Value self, Value a, Value b, const Operand& beta, const Operand& alpha) {
  Value result = product(a, b);
  if (alpha.known() != 1) result = cast({result * alpha, a.dtype()});
  // With beta 0, not even a NaN in `self` reaches the result.
  if (beta.known() == 0) return result;
  return result + (beta.known() == 1 ? self : cast({self * beta, self.dtype()}));
}

Value outer_product(Value a, Value b) { return unsqueeze(a, 1) * b; }
Value summed_products(Value a, Value b) { return reduce(sum, multiply(a, b), Ints{0}, false); }

Value any_linear(Value input, Value weight, MaybeValue bias) {
  if (weight.rank() == 2 && (!bias || bias->shape() == Dims{weight.dim(0)})) return linear({input, weight, bias});
  const Value result = weight.rank() == 2 ? linear({input, weight, {}}) : multiply(input, weight);
  return bias ? result + *bias : result;
}

/// The shapes say whether heads are grouped, so `enable_gqa` adds nothing.
Value attend(Value query, Value key, Value value, MaybeValue mask, double dropout, bool causal,
             const MaybeOperand& scale, bool enable_gqa) {
  require(dropout == 0, "attention with dropout is random; call model.eval() before exporting");
  // A float32 mask may hold finite numbers that half precision would make infinite.
  if (mask && mask->dtype() == DType::f32 && is_half(query.dtype())) {
    return cast(
        {attend(to_compute(query), to_compute(key), to_compute(value), mask, dropout, causal, scale, enable_gqa),
         query.dtype()});
  }
  if (mask && mask->dtype() != DType::boolean) mask = cast({*mask, query.dtype()});
  std::optional<double> known = scale ? scale->known() : std::nullopt;
  if (!scale && query.dim(-1).is_static()) known = 1 / std::sqrt(std::max<int64_t>(query.dim(-1).value(), 1));
  if (!known) query = scale ? query * *scale : query * rsqrt({Operand(query.dim(-1)).to(DType::f32)});
  return attention_of_any_rank({query, key, value, mask, causal, known.value_or(1)});
}

}  // namespace

void add_aten_matrix(Library& library) {
  library.define("linear(input, weight, bias=None)", any_linear);
  library.define("matmul|linalg_matmul|vdot(self, other)", multiply);
  library.define("mm|bmm(self, mat2)", multiply);
  library.define("addmm(self, mat1, mat2, beta=1, alpha=1)", add_product<multiply>);
  library.define("baddbmm(self, batch1, batch2, beta=1, alpha=1)", add_product<multiply>);
  library.define("addbmm(self, batch1, batch2, beta=1, alpha=1)", add_product<summed_products>);
  library.define("addmv(self, mat, vec, beta=1, alpha=1)", add_product<multiply>);
  library.define("addr(self, vec1, vec2, beta=1, alpha=1)", add_product<outer_product>);
  library.define("outer|ger(self, vec2)", outer_product);
  library.define("mv(self, vec)", multiply);
  library.define("dot(self, tensor)", multiply);
  library.define(
      "scaled_dot_product_attention"
      "(query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, scale=None, enable_gqa=False)",
      attend);
}

}  // namespace taper::ops
