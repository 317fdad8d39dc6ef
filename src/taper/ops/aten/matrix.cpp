#include <cmath>

#include "taper/ops/core/attention.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

namespace taper::ops {
namespace {

Value multiply(Value a, Value b) {
  const Value result = matmul({a.rank() == 1 ? unsqueeze(a, 0) : a, b.rank() == 1 ? unsqueeze(b, 1) : b});
  Ints added;
  if (a.rank() == 1) added.push_back(-2);
  if (b.rank() == 1) added.push_back(-1);
  return squeeze(result, added);
}

Value multiply_and_add(Value self, Value a, Value b, const Operand& beta, const Operand& alpha) {
  Value result = multiply(a, b);
  if (alpha.known() != 1) result = cast({result * alpha, a.dtype()});
  // With beta 0, not even a NaN in `self` reaches the result.
  if (beta.known() == 0) return result;
  return result + (beta.known() == 1 ? self : cast({self * beta, self.dtype()}));
}

Value any_linear(Value input, Value weight, MaybeValue bias) {
  if (weight.rank() == 2 && (!bias || bias->shape() == Dims{weight.dim(0)})) return linear({input, weight, bias});
  const Value result = weight.rank() == 2 ? linear({input, weight, {}}) : multiply(input, weight);
  return bias ? result + *bias : result;
}

/// The shapes say whether heads are grouped, so `enable_gqa` adds nothing.
Value attend(Value query, Value key, Value value, MaybeValue mask, double dropout, bool causal,
             const MaybeOperand& scale, bool /*enable_gqa*/) {
  require(dropout == 0, "attention with dropout is random; call model.eval() before exporting");
  if (mask && mask->dtype() != DType::boolean) mask = cast({*mask, query.dtype()});
  std::optional<double> known = scale ? scale->known() : std::nullopt;
  if (!scale && query.dim(-1).is_static()) known = 1 / std::sqrt(std::max<int64_t>(query.dim(-1).value(), 1));
  if (!known) query = scale ? query * *scale : query * rsqrt({Operand(query.dim(-1)).to(DType::f32)});
  return attention_of_any_rank({query, key, value, mask, causal, known.value_or(1)});
}

}  // namespace

void add_aten_matrix(Library& library) {
  library.define("linear(input, weight, bias=None)", any_linear);
  library.define("matmul|linalg_matmul(self, other)", multiply);
  library.define("mm|bmm(self, mat2)", multiply);
  library.define("addmm(self, mat1, mat2, beta=1, alpha=1)", multiply_and_add);
  library.define("baddbmm(self, batch1, batch2, beta=1, alpha=1)", multiply_and_add);
  library.define(
      "scaled_dot_product_attention"
      "(query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, scale=None, enable_gqa=False)",
      attend);
}

}  // namespace taper::ops
