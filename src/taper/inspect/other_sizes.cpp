#include "taper/inspect/other_sizes.h"

#include <algorithm>
#include <cstring>

#include "taper/ir/sizes/bindings.h"

namespace taper::inspect {
namespace {

/// How many sizes to try before concluding that the guards allow no other.
constexpr int64_t search_length = 32;

/// Repeating the elements keeps indices and masks valid.
HostTensor tiled(const HostTensor& sample, const Shape& shape) {
  HostTensor result = HostTensor::allocate(sample.dtype(), shape);
  const Shape strides = sample.shape().contiguous_strides();
  const size_t width = size_of(sample.dtype());
  const int64_t count = result.numel();
  for (int64_t i = 0; i < count; ++i) {
    int64_t source = 0, rest = i;
    for (int axis = shape.rank(); axis-- > 0; rest /= shape[axis])
      source += rest % shape[axis] % sample.shape()[axis] * strides[axis];
    std::memcpy(result.mutable_data<std::byte>() + i * width, sample.data<std::byte>() + source * width, width);
  }
  return result;
}

/// Nothing if a guard fails, or if the sizes are the samples' own.
std::optional<std::vector<HostTensor>> resized(const ir::Method& method, const std::vector<HostTensor>& samples,
                                               const ir::SizeBindings& sizes) {
  for (const ir::Guard& guard : method.guards) {
    if (sizes.find(guard.holds).value_or(1) == 0) return std::nullopt;
  }
  std::vector<HostTensor> inputs;
  bool changed = false;
  for (const HostTensor& sample : samples) {
    const Shape shape = sizes.evaluate(method.graph->inputs()[inputs.size()].shape());
    const bool same = shape == sample.shape();
    if (!same && (sample.numel() == 0 || shape.rank() != sample.shape().rank() || !shape.checked_bytes(8)))
      return std::nullopt;
    inputs.push_back(same ? sample : tiled(sample, shape));
    changed |= !same;
  }
  return changed ? std::optional(inputs) : std::nullopt;
}

}  // namespace

std::vector<std::vector<HostTensor>> at_other_sizes(const ir::Method& method, const std::vector<HostTensor>& samples) {
  std::vector<ir::SymbolPtr> symbols;
  for (const ir::Value input : method.graph->inputs()) {
    for (const ir::Dim& dim : input.shape()) dim.collect_symbols(symbols);
  }
  std::vector<std::vector<HostTensor>> found;
  for (const bool larger : {false, true}) {
    for (int64_t step = 1; step <= search_length && !symbols.empty(); ++step) {
      ir::SizeBindings sizes;
      for (const ir::SymbolPtr& symbol : symbols) {
        const int64_t example = symbol->example.value_or(symbol->range.min);
        const int64_t least = std::max<int64_t>(symbol->range.min, 1);
        sizes.bind(*symbol, larger ? std::min(example + step, symbol->range.max) : std::min(least + step - 1, example));
      }
      const auto inputs = resized(method, samples, sizes);
      if (!inputs) continue;
      found.push_back(*inputs);
      break;
    }
  }
  return found;
}

}  // namespace taper::inspect
