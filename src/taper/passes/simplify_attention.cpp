#include <cmath>

#include "taper/ops/core/attention.h"
#include "taper/ops/core/movement.h"
#include "taper/passes/general.h"
#include "taper/passes/match.h"
#include "taper/passes/rewrite.h"
#include "taper/support/host_tensor.h"

namespace taper::passes {
namespace {

/// The heads before they were repeated, as in `x[:, :, None].expand(B, G, R, S, D).reshape(B, G * R, S, D)`.
MaybeValue unrepeated(Value heads) {
  const auto merged = produced_by(heads, view);
  const auto repeated = merged ? produced_by(merged->input, expand) : std::nullopt;
  if (!repeated || repeated->shape.size() != 5) return std::nullopt;
  const Dims& shape = repeated->shape;
  if (repeated->input.shape() != with_size(shape, 2, 1)) return std::nullopt;
  if (heads.shape() != Dims{shape[0], shape[1] * shape[2], shape[3], shape[4]}) return std::nullopt;
  return squeeze(repeated->input, {2});
}

Values group_heads(const Node& root) {
  auto args = root.as(attention);
  const MaybeValue key = args ? unrepeated(args->key) : std::nullopt;
  const MaybeValue value = key ? unrepeated(args->value) : std::nullopt;
  if (!value || key->dim(1) != value->dim(1)) return {};
  args->key = *key;
  args->value = *value;
  return {attention(*args)};
}

Values unexpand_mask(const Node& root) {
  auto args = root.as(attention);
  const auto expanded = args && args->mask ? produced_by(*args->mask, expand) : std::nullopt;
  if (!expanded || expanded->input.rank() != 4) return {};
  args->mask = expanded->input;
  return {attention(*args)};
}

/// Whether a constant mask shows query i the keys 0 to i and no others.
bool is_causal(const Attention& args) {
  const HostTensor& mask = *args.mask->constant();
  if (args.mask->dim(2) != args.query.dim(2) || args.mask->dim(3) != args.key.dim(2)) return false;
  const int64_t queries = mask.shape()[2];
  const int64_t keys = mask.shape()[3];
  const bool is_bool = mask.dtype() == DType::boolean;
  for (int64_t i = 0, count = mask.numel(); i < count; ++i) {
    const bool seen = i % keys <= i / keys % queries;
    const double entry = mask.at(i);
    // Models hide a key with the lowest finite float as often as with -inf.
    if (is_bool ? (entry != 0) != seen : seen ? entry != 0 : !(entry < -1e30)) return false;
  }
  return true;
}

Values drop_known_mask(const Node& root) {
  auto args = root.as(attention);
  if (!args || !args->mask || !args->mask->constant()) return {};
  if (uniform_value(*args->mask) != (args->mask->dtype() == DType::boolean ? 1 : 0)) {
    if (!is_causal(*args)) return {};
    args->causal = true;
  }
  args->mask.reset();
  return {attention(*args)};
}

}  // namespace

Pass simplify_attention() {
  return pattern_pass("simplify-attention",
                      "Shares repeated key heads, and drops masks that hide nothing or are causal",
                      {group_heads, unexpand_mask, drop_known_mask});
}

}  // namespace taper::passes
