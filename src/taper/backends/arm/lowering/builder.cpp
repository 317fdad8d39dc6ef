#include "taper/backends/arm/lowering/builder.h"

#include <algorithm>

#include "taper/ir/sizes/bindings.h"
#include "taper/ops/vocabulary.h"
#include "taper/partition/axis_order.h"

namespace taper::backends::tosa {
namespace {

using partition::permuted;

constexpr size_t most_axes = 6;

/// The same permutation on as few axes as it needs, after enough of size 1 to make four. An NPU takes one pass for each
/// pair of axes that it swaps, and one command for each index before the last three axes.
std::pair<ir::Dims, Ints> merged(const ir::Dims& shape, const Ints& axes, int64_t largest_size) {
  struct Run {
    int64_t first, last, size;
  };
  std::vector<Run> runs;
  for (const int64_t axis : axes) {
    const int64_t size = shape[axis].value();
    if (size == 1) continue;
    const bool follows = !runs.empty() && runs.back().last < axis && runs.back().size * size <= largest_size &&
                         product(ops::sub_shape(shape, runs.back().last + 1, axis)) == 1;
    if (!follows) runs.push_back({axis, axis, 1});
    runs.back() = {runs.back().first, axis, runs.back().size * size};
  }
  const int64_t ones = std::max<int64_t>(4 - std::ssize(runs), 0);
  std::pair result{ir::Dims(ones + runs.size(), 1), ops::axis_range(0, ones)};
  for (const Run& run : runs) {
    const int64_t place = ones + std::ranges::count_if(runs, [&](const Run& other) { return other.first < run.first; });
    result.first[place] = run.size;
    result.second.push_back(place);
  }
  return result;
}

}  // namespace

Graph Builder::finish(const std::vector<Id>& outputs) && {
  for (const Id id : outputs) {
    const bool is_own = producers_.contains(id) && std::ranges::count(graph_.outputs, id) == 0;
    graph_.outputs.push_back(is_own ? id : add(Op::identity, {id}, type(id), shape(id)));
  }
  return std::move(graph_);
}

Id Builder::declare(Element type, const ir::Dims& shape) {
  require(shape.size() <= most_axes, "TOSA's tensors have up to {} axes, not {}", most_axes, shape.size());
  require(profile_.dynamic_sizes || is_static(shape), "{} has no dynamic sizes, as in {}", profile_.name, shape);
  require(profile_.floats || type != Element::f32, "{} has no floats, and this node is not quantized", profile_.name);
  require(product(shape) != 0, "TOSA has no empty tensors");
  Ints sizes;
  for (const ir::Dim& size : shape) {
    sizes.push_back(size.is_static() ? size.value() : dynamic_size);
    require(sizes.back() <= INT32_MAX, "TOSA's sizes have 32 bits");
  }
  graph_.tensors.push_back({type, std::move(sizes)});
  shapes_.push_back(shape);
  return static_cast<Id>(shapes_.size() - 1);
}

Id Builder::input(Element type, const ir::Dims& shape) { return graph_.inputs.emplace_back(declare(type, shape)); }

Id Builder::constant(Element type, const HostTensor& data) {
  const Id id = declare(type, ir::to_dims(data.shape().span()));
  graph_.tensors[id].data = data;
  return id;
}

Id Builder::list(Element type, std::span<const double> values) {
  return constant(type, HostTensor::from_values(dtype_of(type), {std::ssize(values)}, values));
}

Id Builder::number(Element type, double value, int64_t rank) {
  const auto make = [&] {
    return constant(type, HostTensor::from_values<double>(dtype_of(type), Shape(Ints(rank, 1)), {&value, 1}));
  };
  if (type == Element::f32) return make();  // NaN is no key.
  const auto [entry, is_new] = numbers_.try_emplace({type, value, rank});
  return is_new ? entry->second = make() : entry->second;
}

Id Builder::add(Op op, std::vector<Id> inputs, Element type, const ir::Dims& shape, Attributes attributes) {
  const Id output = declare(type, shape);
  producers_[output] = graph_.operators.size();
  graph_.operators.push_back({op, std::move(inputs), output, std::move(attributes)});
  return output;
}

const Operator* Builder::producer(Id id, Op op) const {
  const auto found = producers_.find(id);
  return found != producers_.end() && graph_.operators[found->second].op == op ? &graph_.operators[found->second]
                                                                               : nullptr;
}

Id Builder::moved_constant(Element type, const StridedView& view) {
  return constant(
      type, mode_ == Mode::real ? HostTensor::copy_of(view) : HostTensor(view.dtype, view.shape, view.data, nullptr));
}

Id Builder::reshaped(Id x, const ir::Dims& to) {
  if (const Operator* before = producer(x, Op::reshape)) x = before->inputs[0];
  if (shape(x) == to) return x;
  if (is_constant(x) && is_static(to)) return constant(type(x), graph_.tensors[x].data->reshaped(static_shape(to)));
  size_sources.push_back(x);
  return add(Op::reshape, {x, sizes(to)}, type(x), to);
}

Id Builder::transposed(Id x, const Ints& axes) {
  if (std::ranges::is_sorted(axes)) return x;
  if (const Operator* before = producer(x, Op::transpose))
    return transposed(before->inputs[0], permuted(before->attributes.axes, axes));
  const ir::Dims from = shape(x), to = permuted(from, axes);
  if (partition::moves_no_element(from, axes) && is_static(to)) return reshaped(x, to);
  const auto [entry, is_new] = transposes_.try_emplace({x, axes});
  if (!is_new) return entry->second;
  if (!is_constant(x) && is_static(to) && type(x) != Element::f32) {
    const auto [simple, swaps] = merged(from, axes, profile_.longest_merged_axis);
    const Id moved_runs = add(Op::transpose, {reshaped(x, simple)}, type(x), permuted(simple, swaps), {.axes = swaps});
    return entry->second = reshaped(moved_runs, to);
  }
  if (!is_constant(x)) return entry->second = add(Op::transpose, {x}, type(x), to, {.axes = axes});
  const HostTensor data = *graph_.tensors[x].data;
  const Shape strides = permuted(data.shape().contiguous_strides(), axes);
  return entry->second = moved_constant(type(x), {data.dtype(), static_shape(to), strides, data.data()});
}

Id Builder::sliced(Id x, int64_t axis, const ir::Dim& start, const ir::Dim& length) {
  const ir::Dims from = shape(x), to = ops::with_size(from, axis, length);
  if (to == from) return x;
  if (is_constant(x) && start.is_static() && length.is_static()) {
    const HostTensor data = *graph_.tensors[x].data;
    const Shape strides = data.shape().contiguous_strides();
    const Bytes rest = data.bytes().subspan(start.value() * strides[static_cast<int>(axis)] * size_of(data.dtype()));
    return moved_constant(type(x), {data.dtype(), static_shape(to), strides, rest.data()});
  }
  if (from.size() > 4 && is_static(from) && is_static(ir::Dims{start, length})) {
    // An NPU reads part of an image in place, but copies from more axes row by row.
    const ir::Dim inner = product(ops::sub_shape(from, axis + 1, std::ssize(from)));
    const Id rows = reshaped(x, {1, 1, product(ops::sub_shape(from, 0, axis)), from[axis] * inner});
    return reshaped(sliced(rows, 3, start * inner, length * inner), to);
  }
  size_sources.push_back(x);
  const Id starts = sizes(ops::with_size(ir::Dims(from.size(), 0), axis, start));
  return add(Op::slice, {x, starts, sizes(to)}, type(x), to);
}

Id Builder::padded(Id x, const ir::Dims& amounts, double value) {
  ir::Dims to = shape(x);
  for (size_t i = 0; i < amounts.size(); ++i) to[i / 2] = to[i / 2] + amounts[i];
  return to == shape(x) ? x : add(Op::pad, {x, sizes(amounts), number(type(x), value)}, type(x), to);
}

Id Builder::concatenated(const std::vector<Id>& parts, int64_t axis) {
  constexpr size_t most_parts = 64;
  if (parts.size() == 1) return parts[0];
  if (parts.size() > most_parts) {
    const auto middle = parts.begin() + std::ssize(parts) / 2;
    return concatenated({concatenated({parts.begin(), middle}, axis), concatenated({middle, parts.end()}, axis)}, axis);
  }
  ir::Dim total = 0;
  for (const Id part : parts) total = total + shape(part)[axis];
  return add(Op::concat, parts, type(parts[0]), ops::with_size(shape(parts[0]), axis, total), {.axes = {axis}});
}

}  // namespace taper::backends::tosa
