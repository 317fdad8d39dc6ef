// Operators that only move data.

#include "taper/ops/core/movement.h"

#include "taper/backends/neutron/compile/translation.h"
#include "taper/ops/core/indexing.h"

namespace taper::backends::neutron {
namespace {

using To = Translation;
using ir::Value;

Placed view(To& to, const ops::Reshape& args) {
  const auto& [input, shape] = args;
  return to.viewed(to.operand(input), sizes_of(shape));
}

Placed permute(To& to, const ops::Permute& args) {
  const auto& [input, axes] = args;
  return to.operand(input).relabelled(axes);
}

Placed slice(To& to, const ops::Slice& args) {
  const auto& [input, axis, start, end, step] = args;
  const Placed x = to.operand(input);
  const Sizes bounds = sizes_of({start, end});
  require(step == 1, "Neutron's slices have no step");
  return {to.narrowed(x.id, x.place_of(axis), bounds[0], bounds[1] - bounds[0]), x.order};
}

Placed pad(To& to, const ops::Pad& args) {
  const auto& [input, before, after, value] = args;
  const Placed x = to.rescaled_operand(input);
  Sizes widths;
  for (const int64_t axis : x.order)
    std::ranges::copy(sizes_of({before[axis], after[axis]}), std::back_inserter(widths));
  return {to.padded(x.id, widths, quantized(value, to.result_quantization())), x.order};
}

Sizes indices_of(Value index) {
  require(index.constant(), "Neutron selects only by constant indices");
  return {index.constant()->data<int64_t>(), index.constant()->data<int64_t>() + index.constant()->numel()};
}

/// As one slice for each run of consecutive indices.
Placed index_select(To& to, const ops::Gather& args) {
  constexpr size_t max_runs = 64;
  const auto& [input, axis, index] = args;
  const Placed x = to.operand(input);
  const Sizes indices = indices_of(index);
  std::vector<Id> runs;
  for (size_t first = 0, last = 0; first < indices.size(); first = ++last) {
    while (last + 1 < indices.size() && indices[last + 1] - 1 == indices[last]) ++last;
    require(indices[first] >= 0 && indices[last] < input.dim(axis).value(), "an index is out of range");
    require(runs.size() < max_runs, "Neutron selects by slices, and it would take over {}", max_runs);
    runs.push_back(to.narrowed(x.id, x.place_of(axis), indices[first], indices[last] - indices[first] + 1));
  }
  require(!runs.empty(), "Neutron has no empty tensors");
  return {to.joined(runs, x.place_of(axis)), x.order};
}

/// Whether `part` is the elements of `whole` along `axis` from `first` downwards.
bool is_reflection(To& to, Value part, Value whole, int64_t axis, int64_t first) {
  if (!to.computes(part)) return false;
  const auto rounding = produced_by(produced_by(part, ops::dequantize_per_tensor)->input, ops::quantize_per_tensor);
  const auto selection = produced_by(rounding->input, ops::index_select);
  if (!selection || selection->axis != axis || rounding->min > INT8_MIN || rounding->max < INT8_MAX) return false;
  const Placed source = to.operand(selection->input), x = to.operand(whole);
  if (source.id != x.id || source.order != x.order || quantization_of(*rounding) != to.quantization(x.id)) return false;
  return std::ranges::all_of(indices_of(selection->index), [&](int64_t index) { return index == first--; });
}

/// Import writes reflecting padding as a concatenation of the tensor with selections from it.
std::optional<Placed> as_mirror_pad(To& to, const ir::Values& parts, int64_t axis) {
  const auto size = [&](size_t i) { return parts[i].dim(axis).value(); };
  for (size_t middle = 0; middle < 2; ++middle) {
    const bool has_before = middle == 1, has_after = parts.size() == middle + 2;
    if (parts.size() < 2 || parts.size() > middle + 2 ||
        (has_before && !is_reflection(to, parts[0], parts[middle], axis, size(0))) ||
        (has_after && !is_reflection(to, parts.back(), parts[middle], axis, size(middle) - 2))) {
      continue;
    }
    const Placed x = to.operand(parts[middle]);
    Sizes widths(2 * x.order.size());
    widths[2 * x.place_of(axis)] = has_before ? size(0) : 0;
    widths[2 * x.place_of(axis) + 1] = has_after ? size(middle + 1) : 0;
    return Placed{to.mirrored(x.id, widths), x.order};
  }
  return std::nullopt;
}

Placed cat(To& to, const ops::Cat& args) {
  const auto& [inputs, axis] = args;
  std::vector<Placed> parts;
  for (const Value input : inputs) parts.push_back(to.rescaled_operand(input));
  if (const std::optional<Placed> padded = as_mirror_pad(to, inputs, axis)) return *padded;
  const auto reordered = std::ranges::find_if(parts, [&](const Placed& part) { return to.is_reordered(part); });
  const Placed leader = reordered != parts.end() ? *reordered : parts.front();
  std::vector<Id> ids;
  for (const Placed& part : parts) ids.push_back(to.arranged(part, leader.order).id);
  return {to.joined(ids, leader.place_of(axis)), leader.order};
}

}  // namespace

std::vector<Rule> movement_rules() {
  return {rule(ops::view, view), rule(ops::permute, permute),           rule(ops::slice, slice),
          rule(ops::pad, pad),   rule(ops::index_select, index_select), rule(ops::cat, cat)};
}

}  // namespace taper::backends::neutron
