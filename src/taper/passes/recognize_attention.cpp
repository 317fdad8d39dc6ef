#include <cmath>

#include "taper/ops/core/activation.h"
#include "taper/ops/core/attention.h"
#include "taper/ops/core/matrix.h"
#include "taper/ops/core/movement.h"
#include "taper/ops/core/reduction.h"
#include "taper/passes/general.h"
#include "taper/passes/match.h"
#include "taper/passes/rewrite.h"

namespace taper::passes {
namespace {

/// A score that is replaced by one this low has no weight beside any real score.
constexpr double masking_score = -1e4;

/// `scale * query @ key^T`
struct Scores {
  Value query, transposed_key;
  double scale;
};

/// Moves a factor that is a number into `scale`.
Value without_number(Value value, double& scale) {
  const Product product = as_product(value);
  if (product.factors.size() != 1) return value;
  scale *= product.coefficient;
  return product.factors.front();
}

std::optional<Scores> as_scores(Value value) {
  double scale = 1;
  const auto product = produced_by(without_number(value, scale), matmul);
  if (!product) return std::nullopt;
  const Value query = without_number(product->a, scale);
  const Value key = without_number(product->b, scale);
  return std::isfinite(scale) && scale > 0 ? std::optional(Scores{query, key, scale}) : std::nullopt;
}

/// What the model's softmax gives for a query that sees no key. The attention operator gives zeros.
enum class Blind : uint8_t { nan, uniform };

struct MaskedScores {
  Scores scores;
  MaybeValue mask;
  Blind blind = Blind::nan;
};

std::optional<MaskedScores> as_masked_scores(Value value) {
  const auto unmasked = [&](Value part) {
    return part.has_one_use() && part.type() == value.type() ? as_scores(part) : std::nullopt;
  };
  if (const auto sum = produced_by(value, add)) {
    for (const auto& [part, bias] : either_order(*sum)) {
      if (const auto scores = unmasked(part)) return MaskedScores{*scores, bias};
    }
  }
  if (const auto choice = produced_by(value, where)) {
    for (const auto& [part, fill] : either_order({choice->if_true, choice->if_false})) {
      const auto scores = unmasked(part);
      const std::optional<double> filler = uniform_value(fill);
      if (!scores || !filler || !(*filler <= masking_score)) continue;
      const Value seen = part == choice->if_true ? choice->condition : bitwise_not({choice->condition});
      return MaskedScores{*scores, seen, std::isinf(*filler) ? Blind::nan : Blind::uniform};
    }
  }
  const auto scores = as_scores(value);
  return scores ? std::optional(MaskedScores{*scores}) : std::nullopt;
}

/// A decomposed archive writes the softmax of attention as `where(all(scores == -inf), 0, softmax(scores))`.
std::optional<Softmax> as_safe_softmax(Value value) {
  const auto choice = only_from(value, where);
  if (!choice || uniform_value(choice->if_true) != 0) return std::nullopt;
  const auto weights = only_from(choice->if_false, softmax);
  const auto none = produced_by(choice->condition, bitwise_not);
  const auto some = none ? produced_by(none->input, any) : std::nullopt;
  const auto seen = some ? produced_by(some->input, bitwise_not) : std::nullopt;
  const auto hidden = seen ? produced_by(seen->input, eq) : std::nullopt;
  if (!weights || !hidden || hidden->a != weights->input || uniform_value(hidden->b) != -HUGE_VAL) return std::nullopt;
  return some->axes == Ints{weights->axis} ? weights : std::nullopt;
}

/// 1 for each query that sees a key, and NaN for one that does not.
Value nan_if_blind(Value mask, DType dtype) {
  const Value most = reduce(amax, mask, Ints{-1}, true);
  // The float form needs no comparison, so that it stays in the partition: -inf times 0 is NaN.
  return cast({mask.dtype() == DType::boolean ? choose(most, 1, std::nan("")) : most * 0 + 1, dtype});
}

Values find_attention(const Node& root) {
  const auto product = root.as(matmul);
  if (!product) return {};
  const auto safe = as_safe_softmax(product->a);
  const auto weights = safe ? safe : only_from(product->a, softmax);
  if (!weights || weights->axis != weights->input.rank() - 1) return {};
  if (weights->input.uses().size() != (safe ? 2 : 1) || weights->input.numel() == 0) return {};
  const auto found = as_masked_scores(weights->input);
  if (!found) return {};

  Attention args{found->scores.query, transpose(found->scores.transposed_key, -1, -2), product->b, found->mask, false,
                 found->scores.scale};
  if (!found->mask || (safe && found->blind == Blind::nan)) return {attention_of_any_rank(args)};

  // The mending folds away where the mask is a constant under which every query sees a key.
  if (found->blind == Blind::nan) return {attention_of_any_rank(args) * nan_if_blind(*found->mask, args.query.dtype())};
  const Value sighted = reduce(amax, *found->mask, Ints{-1}, true);
  args.query = args.query * sighted;
  args.mask = bitwise_or({*found->mask, bitwise_not({sighted})});
  return {attention_of_any_rank(args)};
}

}  // namespace

Pass recognize_attention() {
  return pattern_pass("recognize-attention", "Finds attention that is written out", {find_attention});
}

}  // namespace taper::passes
