#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

/// query [B, H, L, D], key [B, G, S, D], value [B, G, S, E], where G divides H; the result is [B, H, L, E].
/// The mask has four axes and broadcasts to [B, H, L, S]. A bool mask is true where a key is seen, and a float one is
/// added to the scores. With `causal`, query i sees keys 0 to i. A query that sees no key gives zeros.
struct Attention {
  Value query, key, value;
  MaybeValue mask;
  bool causal;
  double scale;
  TAPER_ARGUMENTS(query, key, value, mask, causal, scale)
};
extern const Op<Attention> attention;

/// `attention` for tensors of any rank from 2, whose leading axes broadcast.
Value attention_of_any_rank(const Attention& args);

}  // namespace taper::ops
