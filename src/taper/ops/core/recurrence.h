#pragma once

#include "taper/ops/vocabulary.h"

namespace taper::ops {

/// The part of one recurrent layer, in one direction, that cannot run for all steps at once.
///
/// `gates` [T, B, G * H] is the input after its own weight and bias, in PyTorch's order of gates. `weight` [G * H, P]
/// and `bias` apply to the hidden state [B, P]. Only an LSTM has a `cell` [B, H], and it may have a `projection`
/// [P, H]; otherwise P is H. The results are the hidden state at each step, [T, B, P], and the last cell, which is
/// empty if there is none.
struct Recurrence {
  std::string kind;  ///< "lstm" (G is 4), "gru" (3), "tanh" or "relu" (1).
  Value gates, weight;
  MaybeValue bias;
  Value hidden;
  MaybeValue cell, projection;
  bool reverse;
  TAPER_ARGUMENTS(kind, gates, weight, bias, hidden, cell, projection, reverse)
};
extern const Op<Recurrence, Values> recurrence;

/// The next hidden state, and the next cell of an LSTM, for `gates` of shape [B, G * H].
Values recurrent_step(const Recurrence& args);

}  // namespace taper::ops
