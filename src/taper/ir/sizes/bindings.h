#pragma once

#include <map>

#include "taper/base/shape.h"
#include "taper/ir/sizes/dim.h"

namespace taper::ir {

/// A value for each symbol, in one run.
class SizeBindings {
 public:
  void bind(const Symbol& symbol, int64_t value) { values_[symbol.name] = value; }
  /// Binds each symbol that `dims[i]` alone leaves open, so that it equals `sizes[i]`. Refuses sizes that do not fit.
  void solve(const Dims& dims, std::span<const int64_t> sizes);

  /// Nothing if the size has a symbol that is not bound.
  std::optional<int64_t> find(const Dim& dim) const;
  int64_t evaluate(const Dim& dim) const;
  Shape evaluate(const Dims& dims) const;

 private:
  std::optional<int64_t> find(const Factor& factor) const;

  std::map<std::string, int64_t, std::less<>> values_;
};

/// The size's value for the sample inputs, unless it depends on data.
std::optional<int64_t> example_value(const Dim& dim);

/// Refuses sizes that are not static.
Shape static_shape(const Dims& dims);
Dims to_dims(std::span<const int64_t> sizes);

}  // namespace taper::ir
