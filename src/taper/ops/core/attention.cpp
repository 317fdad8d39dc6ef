#include "taper/ops/core/attention.h"

#include <algorithm>
#include <cmath>

#include "taper/ops/core/activation.h"
#include "taper/ops/core/factory.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/reduction.h"
#include "taper/ops/library.h"
#include "taper/ops/operand.h"

namespace taper::ops {
namespace {

Type infer_attention(const Attention& args) {
  const auto& [query, key, value, mask, causal, scale] = args;
  for (const Value operand : {query, key, value, mask.value_or(query)}) require_rank(operand, 4);
  require_float(query);
  require_type(key, {query.dtype(), {query.dim(0), key.dim(1), key.dim(2), query.dim(3)}}, "the key");
  require_type(value, {query.dtype(), with_size(key.shape(), 3, value.dim(3))}, "the value");
  require(query.dim(1) == key.dim(1) || may_be_equal(mod(query.dim(1), key.dim(1)), 0),
          "{} key heads do not divide {} query heads", key.dim(1), query.dim(1));
  if (mask) {
    if (mask->dtype() != DType::boolean) require_same_dtype(*mask, query);
    require_broadcasts_to(mask->shape(), with_size(query.shape(), 3, key.dim(2)));
  }
  return {query.dtype(), with_size(query.shape(), 3, value.dim(3))};
}

/// What is added to the scores, if anything.
MaybeValue score_bias(const Attention& args, DType dtype) {
  const auto as_bias = [&](Value seen) { return where({seen, scalar(0, dtype), scalar(-HUGE_VAL, dtype)}); };
  MaybeValue bias;
  if (args.mask) bias = args.mask->dtype() == DType::boolean ? as_bias(*args.mask) : cast({*args.mask, dtype});
  if (!args.causal) return bias;
  const Value triangle = as_bias(ge({unsqueeze(arange({args.query.dim(2)}), 1), arange({args.key.dim(2)})}));
  return bias ? *bias + triangle : triangle;
}

/// Queries that share a key head become more rows of one product, so that no key is copied.
Value grouped_product(Value rows, Value matrix) {
  if (rows.dim(1) == matrix.dim(1)) return matmul({rows, matrix});
  const Dim group_rows = floor_div(rows.dim(1), matrix.dim(1)) * rows.dim(2);
  const Value grouped = view({rows, {rows.dim(0), matrix.dim(1), group_rows, rows.dim(3)}});
  return view({matmul({grouped, matrix}), with_size(rows.shape(), 3, matrix.dim(3))});
}

Value decompose_attention(const Attention& args) {
  const Value query = to_compute(args.query) * args.scale;
  Value scores = grouped_product(query, transpose(to_compute(args.key), 2, 3));
  MaybeValue bias = score_bias(args, scores.dtype());

  // Rows that see no key are mended on the mask and on the result, which are small, and not on the scores.
  MaybeValue sees_a_key;
  if (args.mask && args.key.dim(2) != 0) {
    sees_a_key = compared(ne, amax({*bias, {3}}), -HUGE_VAL);
    bias = choose(*sees_a_key, *bias, 0);
  }
  if (bias) scores = scores + *bias;
  const Value result = grouped_product(softmax({scores, 3}), to_compute(args.value));
  return cast({sees_a_key ? result * *sees_a_key : result, args.query.dtype()});
}

Value with_rank(Value x, int64_t rank) {
  require(x.rank() <= rank, "expected at most {} dimensions, got {}", rank, x.shape());
  return view({x, joined(Dims(rank - x.rank(), 1), x.shape())});
}

}  // namespace

constexpr Op<Attention> attention({
    .name = "aten.scaled_dot_product_attention",
    .infer = infer_attention,
    .kernel = "taper::scaled_dot_product_attention.out",
    .decompose = decompose_attention,
});

Value attention_of_any_rank(const Attention& args) {
  const int64_t given_rank = std::max({args.query.rank(), args.key.rank(), args.value.rank()});
  const int64_t rank = std::max<int64_t>(given_rank, 4);
  const Value query = with_rank(args.query, rank), key = with_rank(args.key, rank), value = with_rank(args.value, rank);

  const auto batch_of = [&](Value x) { return sub_shape(x.shape(), 0, rank - 3); };
  const Dims batch = broadcast_shapes(batch_of(query), broadcast_shapes(batch_of(key), batch_of(value)));
  const Dim key_heads = broadcast_shapes({key.dim(-3)}, {value.dim(-3)}).front();
  const Dim heads = query.dim(-3) == 1 ? key_heads : query.dim(-3);
  const auto four_axes = [&](Value x, const Dims& its_batch, const Dim& its_heads) {
    const Dims rest{its_heads, x.dim(-2), x.dim(-1)};
    return view({expand({x, joined(its_batch, rest)}), joined({product(its_batch)}, rest)});
  };

  MaybeValue mask;
  if (args.mask) {
    mask = with_rank(*args.mask, rank);
    mask = four_axes(*mask, product(batch_of(*mask)) == 1 ? batch_of(*mask) : batch, mask->dim(-3));
  }
  const Value result = attention({four_axes(query, batch, heads), four_axes(key, batch, key_heads),
                                  four_axes(value, batch, key_heads), mask, args.causal, args.scale});
  return view({result, sub_shape(joined(batch, sub_shape(result.shape(), 1, 4)), rank - given_rank, rank)});
}

void add_core_attention(Library& library) { library.add({&attention}); }

}  // namespace taper::ops
