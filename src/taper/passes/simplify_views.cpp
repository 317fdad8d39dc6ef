#include <algorithm>

#include "taper/ops/core/movement.h"
#include "taper/passes/general.h"
#include "taper/passes/match.h"
#include "taper/passes/rewrite.h"

namespace taper::passes {
namespace {

Values merge_views(const Node& root) {
  const auto outer = root.as(view);
  if (!outer) return {};
  if (outer->input.shape() == outer->shape) return {outer->input};
  const auto inner = produced_by(outer->input, view);
  return inner ? Values{view({inner->input, outer->shape})} : Values();
}

Values merge_permutes(const Node& root) {
  const auto outer = root.as(permute);
  const auto inner = outer ? produced_by(outer->input, permute) : std::nullopt;
  if (!inner) return {};
  Ints axes;
  for (const int64_t axis : outer->axes) axes.push_back(inner->axes[axis]);
  return {std::is_sorted(axes.begin(), axes.end()) ? inner->input : permute({inner->input, axes})};
}

/// A permute that moves only axes of size 1 moves no element.
Values permute_to_view(const Node& root) {
  auto args = root.as(permute);
  if (!args) return {};
  std::erase_if(args->axes, [&](int64_t axis) { return args->input.dim(axis) == 1; });
  if (!std::is_sorted(args->axes.begin(), args->axes.end())) return {};
  return {view({args->input, root.result().shape()})};
}

Values simplify_expand(const Node& root) {
  const auto outer = root.as(expand);
  if (!outer) return {};
  if (outer->input.numel() == root.result().numel()) return {view(*outer)};
  const auto inner = produced_by(outer->input, expand);
  return inner ? Values{expand({inner->input, outer->shape})} : Values();
}

Values drop_empty_parts(const Node& root) {
  const auto args = root.as(cat);
  if (!args) return {};
  Values parts = args->inputs;
  std::erase_if(parts, [&](Value part) { return part.dim(args->axis) == 0; });
  if (parts.size() <= 1) return {parts.empty() ? args->inputs.front() : parts.front()};
  return parts.size() < args->inputs.size() ? Values{cat({parts, args->axis})} : Values();
}

Values drop_no_padding(const Node& root) {
  const auto args = root.as(pad);
  return args && args->input.type() == root.result().type() ? Values{args->input} : Values();
}

/// Import leaves these two behind where a model writes to a slice.
Values read_what_was_scattered(const Node& root) {
  const auto part = root.as(slice);
  const auto written = part ? produced_by(part->input, slice_scatter) : std::nullopt;
  const bool same = written && written->axis == part->axis && written->start == part->start &&
                    written->end == part->end && written->step == part->step;
  return same ? Values{written->source} : Values();
}

Values overwrite_whole(const Node& root) {
  const auto args = root.as(slice_scatter);
  return args && args->source.type() == args->input.type() ? Values{args->source} : Values();
}

}  // namespace

Pass simplify_views() {
  return pattern_pass("simplify-views", "Merges and cancels views, permutes and other moves of data",
                      {merge_views, merge_permutes, permute_to_view, simplify_expand, drop_empty_parts, drop_no_padding,
                       read_what_was_scattered, overwrite_whole});
}

}  // namespace taper::passes
