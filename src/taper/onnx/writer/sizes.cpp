// Dynamic sizes. They are read from the shapes of tensors and never passed in: an engine takes only tensors of data.

#include <algorithm>

#include "taper/onnx/writer/translation.h"
#include "taper/partition/backend.h"

namespace taper::onnx {

using ir::Dim;
using ir::Dims;

Term Translation::sizes(const Dims& dims) {
  if (is_static(dims)) {
    ir::Ints values;
    for (const Dim& dim : dims) values.push_back(dim.value());
    return integers(values);
  }
  Terms parts;
  for (const Dim& dim : dims) parts.push_back(size_vector(dim));
  return parts.size() == 1 ? parts.front() : emit("Concat", parts, {{"axis", int64_t{0}}});
}

Term Translation::size(const Dim& dim) {
  if (!dim.is_static()) return emit("Squeeze", {size_vector(dim), integers({0})});
  const int64_t value = dim.value();
  return constant(HostTensor::from_values<int64_t>(DType::i64, {}, {&value, 1}));
}

Term Translation::reshape(const Term& x, const Dims& shape) {
  const auto is_dynamic = [](const Dim& dim) { return !dim.is_static(); };
  if (std::count_if(shape.begin(), shape.end(), is_dynamic) > 1)
    return emit("Reshape", {x, sizes(shape)}, {{"allowzero", int64_t{1}}});
  Dims inferred = shape;
  std::replace_if(inferred.begin(), inferred.end(), is_dynamic, Dim(-1));
  return emit("Reshape", {x, sizes(inferred)});
}

Term Translation::expand(const Term& x, const Dims& from, const Dims& to) {
  if (from == to) return x;
  // Expand broadcasts both ways, so a dynamic size that stays need not be read.
  Dims shape = to;
  for (size_t back = 1; back <= from.size(); ++back) {
    Dim& dim = shape[shape.size() - back];
    if (!dim.is_static() && dim == from[from.size() - back]) dim = 1;
  }
  return emit("Expand", {x, sizes(shape)});
}

Term Translation::modulo(const Term& a, const Term& b) { return emit("Mod", {a, b}); }

Term Translation::floor_divide(const Term& a, const Term& b) {
  return emit("Div", {emit("Sub", {a, modulo(a, b)}), b});
}

void Translation::remember_sizes(const Dims& shape, const Term& tensor) {
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Dim& dim = shape[axis];
    if (dim.is_static()) continue;
    size_sources_.try_emplace(to_string(dim), SizeSource{tensor, axis, 1, 0});
    if (dim.terms().size() != 1) continue;
    const auto& [scale, factors] = dim.terms().front();
    size_sources_.try_emplace(to_string(Dim(0, {{1, factors}})), SizeSource{tensor, axis, scale, dim.constant_term()});
  }
}

Term Translation::size_vector(const Dim& dim) {
  if (dim.is_static()) return integers({dim.value()});
  const std::string text = to_string(dim);
  if (const auto known = size_vectors_.find(text); known != size_vectors_.end()) return known->second;
  const auto source = size_sources_.find(text);
  const Term vector = source != size_sources_.end() ? read_size(source->second) : compute_size(dim);
  return size_vectors_[text] = vector;
}

Term Translation::read_size(const SizeSource& source) {
  Term vector = emit(DType::i64, "Shape", {source.tensor}, {{"start", source.axis}, {"end", source.axis + 1}});
  if (source.offset != 0) vector = emit("Sub", {vector, integers({source.offset})});
  return source.scale == 1 ? vector : emit("Div", {vector, integers({source.scale})});
}

Term Translation::compute_size(const Dim& dim) {
  const auto& [scale, factors] = dim.terms().front();
  const Dim product(0, {{1, factors}});
  const Dim rest = dim - product * scale;
  if (rest != 0) return emit("Add", {size_vector(product * scale), size_vector(rest)});
  if (scale != 1) return emit("Mul", {size_vector(product), integers({scale})});
  if (factors.size() == 1) return compute_factor(*factors.front());
  const Dim others(0, {{1, {factors.begin() + 1, factors.end()}}});
  return emit("Mul", {size_vector(Dim(*factors.front())), size_vector(others)});
}

Term Translation::compute_factor(const ir::Factor& factor) {
  using Kind = ir::Factor::Kind;
  if (factor.kind == Kind::symbol) {
    if (is_trial()) return integers({1});
    throw partition::NodesRefused(
        fmt::format("it needs the size {}, which no tensor in its partition has", factor.symbol->name), {node_->id()});
  }
  require(factor.kind != Kind::scaled, "the size {} needs float64", Dim(factor));
  const Term a = size_vector(factor.a), b = size_vector(factor.b);
  switch (factor.kind) {
    case Kind::min: return emit("Min", {a, b});
    case Kind::max: return emit("Max", {a, b});
    case Kind::mod: return modulo(a, b);
    default:
      return always_at_least(factor.a, 0) && always_at_least(factor.b, 1) ? emit("Div", {a, b}) : floor_divide(a, b);
  }
}

}  // namespace taper::onnx
