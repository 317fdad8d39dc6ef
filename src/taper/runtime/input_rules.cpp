#include "taper/runtime/input_rules.h"

#include <algorithm>

#include "taper/base/element.h"
#include "taper/runtime/values.h"

namespace taper::runtime {
namespace {

namespace wire = pte::wire;
using Kind = EValue::Kind;
using pte::items;
using pte::text_of;

std::string_view name_of(Kind kind) {
  constexpr std::string_view names[] = {"None", "an int", "a bool", "a float", "a string", "a tensor", "a list"};
  return names[static_cast<int>(kind)];
}

bool same_literal(const EValue& a, const EValue& b) {
  switch (a.kind()) {
    case Kind::integer: return a.integer() == b.integer();
    case Kind::boolean: return a.boolean() == b.boolean();
    case Kind::real: return a.real() == b.real() || (__builtin_isnan(a.real()) && __builtin_isnan(b.real()));
    case Kind::string: return a.string() == b.string();
    default: return true;
  }
}

Status check_range(const wire::Extent& extent, int64_t found) {
  if (found >= extent.min() && found <= extent.max()) return {};
  const std::string_view text = text_of(extent.text());
  TAPER_CHECK(extent.min() != extent.max(), invalid_argument, "expected ", extent.min(), ", found ", found);
  TAPER_CHECK(extent.max() != INT64_MAX, invalid_argument, text, " must be at least ", extent.min(), ", found ", found);
  return fail(Code::invalid_argument, text, " must be in the range [", extent.min(), ", ", extent.max(), "], found ",
              found);
}

/// Nothing on overflow or division by zero.
std::optional<int64_t> combine(const wire::Term& term, int64_t a, int64_t b) {
  int64_t result = 0;
  switch (term.kind()) {
    case wire::TermKind::Scaled: return element_cast<int64_t>(static_cast<double>(a) * term.scale());
    case wire::TermKind::Add: return __builtin_add_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case wire::TermKind::Multiply: return __builtin_mul_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case wire::TermKind::Minimum: return std::min(a, b);
    case wire::TermKind::Maximum: return std::max(a, b);
    default: break;
  }
  if (b == 0 || (b == -1 && a == INT64_MIN)) return std::nullopt;
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return a / b - (rounded_up ? 1 : 0);
}

}  // namespace

Status InputRules::load(std::span<const EValue> declared, const wire::Signature* signature, LoadContext& context) {
  declared_ = declared;
  signature_ = signature;
  for (const EValue& input : declared) TAPER_CHECK(input.kind() != Kind::list, unsupported, "an input is a list");
  if (signature == nullptr) return {};

  bool sound = items(signature->inputs()).size() == declared.size();
  for (size_t index = 0; sound && index < declared.size(); ++index) {
    const int rank = declared[index].kind() == Kind::tensor ? declared[index].tensor().rank() : 0;
    sound = static_cast<int>(extents(index)->size()) == rank;
    for (const wire::Extent* extent : *extents(index)) {
      sound = sound && (extent->equals() == -1 || pte::has_index(signature->terms(), extent->equals()));
    }
  }
  for (const wire::Guard* guard : items(signature->guards())) {
    sound = sound && pte::has_index(signature->terms(), guard->term());
  }
  TAPER_CHECK(sound, invalid_program, "the signature does not match the method's inputs");
  return load_terms(context);
}

Status InputRules::load_terms(LoadContext& context) {
  const auto& terms = items(signature_->terms());
  const auto below = [](int32_t index, size_t end) { return index >= 0 && static_cast<size_t>(index) < end; };
  for (uint32_t index = 0; index < terms.size(); ++index) {
    const wire::Term& term = *terms[index];
    bool sound = term.kind() == wire::TermKind::Constant;
    if (term.kind() == wire::TermKind::Input) {
      sound = below(term.left(), declared_.size()) && pte::has_index(extents(term.left()), term.right());
    } else if (term.kind() >= wire::TermKind::Scaled && term.kind() <= wire::TermKind::MAX) {
      sound = below(term.left(), index) && below(term.right(), index);
    }
    TAPER_CHECK(sound, invalid_program, "term ", index, " of the signature is not well formed");
  }
  TAPER_ASSIGN(terms_, context.memory.array<int64_t>(terms.size()));
  return {};
}

const pte::Tables<wire::Extent>* InputRules::extents(size_t index) const {
  return signature_ != nullptr ? &items(signature_->inputs()->Get(index)->extents()) : nullptr;
}

Status InputRules::check(std::span<const EValue> inputs) {
  TAPER_CHECK(inputs.size() == declared_.size(), invalid_argument, "expected ", declared_.size(), " inputs, found ",
              inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) TAPER_TRY(naming(index, check_alone(index, inputs[index])));
  if (terms_.empty()) return {};

  TAPER_TRY(evaluate_terms(inputs));
  for (size_t index = 0; index < inputs.size(); ++index) {
    TAPER_TRY(naming(index, check_relations(index, inputs[index])));
  }
  for (const wire::Guard* guard : items(signature_->guards())) {
    TAPER_CHECK(terms_[guard->term()] != 0, invalid_argument, "the model was exported for inputs where ",
                text_of(guard->text()), ", and that does not hold for these");
  }
  return {};
}

Status InputRules::check_alone(size_t index, const EValue& input) const {
  const EValue& declared = declared_[index];
  TAPER_CHECK(input.kind() == declared.kind(), invalid_argument, "expected ", name_of(declared.kind()), ", found ",
              name_of(input.kind()));
  if (input.kind() != Kind::tensor) {
    TAPER_CHECK(same_literal(input, declared), invalid_argument, "the export fixed it to another value");
    return {};
  }
  TAPER_TRY(check_tensor(index, input.tensor()));
  const auto& ranges = items(extents(index));
  for (int axis = 0; axis < static_cast<int>(ranges.size()); ++axis) {
    TAPER_TRY(check_range(*ranges[axis], input.tensor().size(axis)).within({"dimension ", axis}));
  }
  return {};
}

Status InputRules::check_tensor(size_t index, const Tensor& input) const {
  const ProgramTensor& declared = ProgramTensor::in(declared_[index]);
  const Shape stored = declared.stored_type().shape;
  TAPER_CHECK(input.dtype() == declared.dtype(), invalid_argument, "expected ", declared.dtype(), ", found ",
              input.dtype());
  TAPER_CHECK(!declared.is_static() || input.shape() == stored, invalid_argument, "expected the shape ", stored,
              ", found ", input.shape());
  TAPER_CHECK(input.rank() == stored.rank(), invalid_argument, "expected ", stored.rank(),
              " dimensions, found the shape ", input.shape());
  const std::optional<size_t> bytes = input.shape().checked_bytes(size_of(input.dtype()));
  TAPER_CHECK(bytes && *bytes <= input.capacity(), invalid_argument, "its ", input.capacity(),
              " bytes cannot hold the shape ", input.shape());
  if (signature_ != nullptr || declared.stored->dynamism() != wire::Dynamism::Bounded) return {};
  for (int axis = 0; axis < stored.rank(); ++axis) {
    TAPER_CHECK(input.size(axis) <= stored[axis], invalid_argument, "dimension ", axis, " must be at most ",
                stored[axis], ", found ", input.size(axis));
  }
  return {};
}

Status InputRules::check_relations(size_t index, const EValue& input) const {
  for (int axis = 0; axis < static_cast<int>(extents(index)->size()); ++axis) {
    const wire::Extent& extent = *extents(index)->Get(axis);
    const int64_t found = input.tensor().size(axis);
    TAPER_CHECK(extent.equals() == -1 || terms_[extent.equals()] == found, invalid_argument, "dimension ", axis,
                ": expected ", text_of(extent.text()), " = ", terms_[extent.equals()], ", found ", found);
  }
  return {};
}

Status InputRules::evaluate_terms(std::span<const EValue> inputs) {
  for (uint32_t index = 0; index < terms_.size(); ++index) {
    const wire::Term& term = *signature_->terms()->Get(index);
    if (term.kind() == wire::TermKind::Constant) {
      terms_[index] = term.value();
    } else if (term.kind() == wire::TermKind::Input) {
      terms_[index] = inputs[term.left()].tensor().size(term.right());
    } else {
      const std::optional<int64_t> result = combine(term, terms_[term.left()], terms_[term.right()]);
      TAPER_CHECK(result, invalid_argument, "arithmetic on these input sizes overflows or divides by zero");
      terms_[index] = *result;
    }
  }
  return {};
}

Status InputRules::naming(size_t index, const Status& status) const {
  if (status.ok()) return {};
  if (signature_ == nullptr) return status.within({"input ", index});
  return status.within({"input '", text_of(signature_->inputs()->Get(index)->name()), "'"});
}

}  // namespace taper::runtime
