// Loss functions.

#include <cmath>
#include <numbers>

#include "taper/ops/aten/common.h"
#include "taper/ops/core/activation.h"

namespace taper::ops {
namespace {

// PyTorch's numbers for `reduction`.
enum Reduction : int64_t { keep_each, take_mean, take_sum };

Value reduced(Value losses, int64_t reduction) {
  return reduction == keep_each ? losses : reduce(reduction == take_mean ? mean : sum, losses, {}, false);
}

Value weighted(Value losses, MaybeValue weight) { return weight ? losses * *weight : losses; }
Value positive_part(Value x) { return promoted(maximum, x, 0); }
Value sum_along(Value x, int64_t axis) { return reduce(sum, x, Ints{axis}, false); }

Value squared_error(Value self, Value target, int64_t reduction) { return reduced(power(self - target, 2), reduction); }
Value absolute_error(Value self, Value target, int64_t reduction) { return reduced(abs({self - target}), reduction); }

Value smooth_error(Value self, Value target, int64_t reduction, double beta) {
  const Value error = abs({self - target});
  return reduced(choose(error < beta, error * error * 0.5 / beta, error - 0.5 * beta), reduction);
}

Value huber(Value self, Value target, int64_t reduction, double delta) {
  return smooth_error(self, target, reduction, delta) * delta;
}

Value binary_cross_entropy(Value self, Value target, MaybeValue weight, int64_t reduction) {
  const auto floored = [](Value x) { return promoted(maximum, x, -100); };
  return reduced(weighted((target - 1) * floored(log1p({-self})) - target * floored(log({self})), weight), reduction);
}

Value binary_cross_entropy_of_logits(Value self, Value target, MaybeValue weight, MaybeValue positive,
                                     int64_t reduction) {
  const Value log_chance = positive ? log_sigmoid(self) * ((*positive - 1) * target + 1) : log_sigmoid(self);
  return reduced(weighted((1 - target) * self - log_chance, weight), reduction);
}

Value divergence(Value self, Value target, int64_t reduction, bool log_target) {
  return reduced(log_target ? exp({target}) * (target - self) : xlogy(target, target) - target * self, reduction);
}

Value soft_margin(Value self, Value target, int64_t reduction) {
  return reduced(log1p({exp({-self * target})}), reduction);
}

Value poisson(Value input, Value target, bool log_input, bool complete, double eps, int64_t reduction) {
  const Value loss = log_input ? exp({input}) - target * input : input - target * log({input + eps});
  const Value stirling = target * log({target}) - target + log({target * (2 * std::numbers::pi)}) * 0.5;
  return reduced(complete ? loss + choose(target <= 1, 0, stirling) : loss, reduction);
}

Value hinge_embedding(Value self, Value target, double margin, int64_t reduction) {
  return reduced(choose(unequal(target, 1), positive_part(margin - self), 0) + choose(unequal(target, -1), self, 0),
                 reduction);
}

Value margin_ranking(Value a, Value b, Value target, double margin, int64_t reduction) {
  return reduced(positive_part(margin - target * (a - b)), reduction);
}

Value cosine_embedding(Value a, Value b, Value target, double margin, int64_t reduction) {
  const auto squares = [](Value x) { return sum_along(x * x, -1) + 1e-12; };
  const Value cosine = sum_along(a * b, -1) / sqrt({squares(a) * squares(b)});
  return reduced(choose(equal(target, 1), 1 - cosine, choose(equal(target, -1), positive_part(cosine - margin), 0)),
                 reduction);
}

Value triplet_margin(Value anchor, Value positive, Value negative, double margin, double p, double eps, bool swap,
                     int64_t reduction) {
  const auto distance = [&](Value a, Value b) { return vector_norm(a - b + eps, p, Ints{-1}, false); };
  const Value apart =
      swap ? minimum({distance(anchor, negative), distance(positive, negative)}) : distance(anchor, negative);
  return reduced(positive_part(margin + distance(anchor, positive) - apart), reduction);
}

int64_t class_axis(Value scores) { return scores.rank() > 1 ? 1 : 0; }

Value score_of(Value scores, Value classes) {
  const int64_t axis = class_axis(scores);
  return view({gather({scores, axis, view({classes, with_size(scores.shape(), axis, 1)})}), classes.shape()});
}

Value multi_margin(Value self, Value target, double p, double margin, MaybeValue weight, int64_t reduction) {
  const Value scores = at_least_vector(self);
  const Value terms = power(positive_part(margin - unsqueeze(score_of(scores, target), -1) + scores), p);
  const Value others = choose(equal(unsqueeze(target, -1), arange({scores.dim(-1)})), 0, terms);
  const Value losses = sum_along(others, -1) / scores.dim(-1);
  return reduced(weight ? losses * take_along(flat(*weight), 0, target) : losses, reduction);
}

/// The loss of each sample for its class, blended with that for all classes alike.
Value class_losses(Value log_chances, Value target, MaybeValue weight, int64_t reduction, int64_t ignored,
                   double smoothing) {
  const int64_t axis = class_axis(log_chances);
  const Value given = view({as_indices(target), squeeze(part(log_chances, axis, 0, 1), {axis}).shape()});
  const Value counted = unequal(given, ignored);
  const Value classes = choose(counted, given, 0);
  const Value weights = weight.value_or(full({{log_chances.dim(axis)}, 1, log_chances.dtype()}));
  const Value shares = choose(counted, take_along(weights, 0, classes), 0);
  Value losses = -score_of(log_chances, classes) * shares;
  if (smoothing > 0) {
    const Value spread = reduce(mean, log_chances * along_axis(weights, axis, log_chances.rank()), Ints{axis}, false);
    losses = losses * (1 - smoothing) - spread * smoothing;
  }
  losses = choose(counted, losses, 0);
  return reduction == take_mean ? reduced(losses, take_sum) / reduced(shares, take_sum) : reduced(losses, reduction);
}

Value negative_log_likelihood(Value self, Value target, MaybeValue weight, int64_t reduction, int64_t ignored) {
  return class_losses(self, target, weight, reduction, ignored, 0);
}

Value cross_entropy(Value self, Value target, MaybeValue weight, int64_t reduction, int64_t ignored, double smoothing) {
  const int64_t axis = class_axis(self);
  const Value log_chances = log_softmax({self, axis});
  if (!is_float(target.dtype())) return class_losses(log_chances, target, weight, reduction, ignored, smoothing);
  const Value terms = log_chances * (target * (1 - smoothing) + scalar(smoothing, self.dtype()) / self.dim(axis));
  return reduced(-sum_along(weight ? terms * along_axis(*weight, axis, self.rank()) : terms, axis), reduction);
}

}  // namespace

void add_aten_loss(Library& library) {
  library.define("mse_loss(self, target, reduction=1)", squared_error);
  library.define("l1_loss(self, target, reduction=1)", absolute_error);
  library.define("smooth_l1_loss(self, target, reduction=1, beta=1)", in_float<smooth_error>);
  library.define("huber_loss(self, target, reduction=1, delta=1)", in_float<huber>);
  library.define("binary_cross_entropy(self, target, weight=None, reduction=1)", in_float<binary_cross_entropy>);
  library.define("binary_cross_entropy_with_logits(self, target, weight=None, pos_weight=None, reduction=1)",
                 in_float<binary_cross_entropy_of_logits>);
  library.define("kl_div(self, target, reduction=1, log_target=False)", divergence);
  library.define("soft_margin_loss(self, target, reduction=1)", in_float<soft_margin>);
  library.define("poisson_nll_loss(input, target, log_input, full, eps, reduction)", poisson);
  library.define("hinge_embedding_loss(self, target, margin=1, reduction=1)", hinge_embedding);
  library.define("margin_ranking_loss(input1, input2, target, margin=0, reduction=1)", margin_ranking);
  library.define("cosine_embedding_loss(input1, input2, target, margin=0, reduction=1)", cosine_embedding);
  library.define("triplet_margin_loss(anchor, positive, negative, margin=1, p=2, eps=1e-06, swap=False, reduction=1)",
                 triplet_margin);
  library.define("multi_margin_loss(self, target, p=1, margin=1, weight=None, reduction=1)", multi_margin);
  library.define("nll_loss|nll_loss2d|nll_loss_nd(self, target, weight=None, reduction=1, ignore_index=-100)",
                 negative_log_likelihood);
  library.define("cross_entropy_loss(self, target, weight=None, reduction=1, ignore_index=-100, label_smoothing=0)",
                 cross_entropy);
}

}  // namespace taper::ops
