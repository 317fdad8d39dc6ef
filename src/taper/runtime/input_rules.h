#pragma once

#include <cstdint>
#include <span>

#include "taper/base/evalue.h"
#include "taper/runtime/load_context.h"

namespace taper::runtime {

/// Which inputs a method accepts: what its signature says or, without one, what its stored tensors allow.
/// An input that is not a tensor must have its stored value.
class InputRules {
 public:
  /// `declared` holds the stored value of each input. `signature` may be null.
  Status load(std::span<const EValue> declared, const pte::wire::Signature* signature, LoadContext& context);

  /// Says what was expected and what was found.
  Status check(std::span<const EValue> inputs);

 private:
  Status load_terms(LoadContext& context);
  /// Null without a signature.
  const pte::Tables<pte::wire::Extent>* extents(size_t index) const;
  Status check_alone(size_t index, const EValue& input) const;
  Status check_tensor(size_t index, const Tensor& input) const;
  Status check_relations(size_t index, const EValue& input) const;
  Status evaluate_terms(std::span<const EValue> inputs);
  /// Puts the input's name in front of a failure.
  Status naming(size_t index, const Status& status) const;

  std::span<const EValue> declared_;
  const pte::wire::Signature* signature_ = nullptr;
  std::span<int64_t> terms_;
};

}  // namespace taper::runtime
