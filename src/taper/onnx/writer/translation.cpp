#include "taper/onnx/writer/translation.h"

#include <algorithm>
#include <unordered_set>

#include "taper/onnx/format/names.h"
#include "taper/ops/core/quantization.h"

namespace taper::onnx {
namespace {

Port port_of(std::string name, const ir::Type& type) {
  Port port{std::move(name), type.dtype};
  for (const ir::Dim& dim : type.shape) {
    if (dim.is_static()) {
      port.shape.emplace_back(dim.value());
    } else {
      port.shape.emplace_back(to_string(dim));
    }
  }
  return port;
}

template <class T>
bool contains(const std::vector<T>& items, const T& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

}  // namespace

void require_arithmetic(DType dtype) {
  require(is_float(dtype) || dtype == DType::i32 || dtype == DType::i64, "ONNX's runtimes do not compute in {}", dtype);
}

void Translation::add_input(ir::Value value) {
  model_.inputs.push_back(port_of(input_name(model_.inputs.size()), value.type()));
  define(value, {model_.inputs.back().name, value.dtype()});
}

void Translation::translate(const ir::Node& node) {
  node_ = &node;
  // Scales and zero points are converted as they are written.
  const auto per_channel = node.as(ops::dequantize_per_channel);
  for (const ir::Value input : per_channel ? ir::Values{per_channel->input} : node.inputs())
    require_allowed(input.type());
  for (const ir::Value result : node.results()) require_allowed(result.type());
  for (const ir::SymbolPtr& symbol : node.symbols()) {
    require(dialect_.dynamic_sizes, "{} needs static sizes, and {} is dynamic", dialect_.vendor, symbol->name);
    require(!symbol->depends_on_data(), "the size {} depends on data", symbol->name);
  }
  parts_ = 0;
  for (const auto family : {translate_layers, translate_arithmetic, translate_movement, translate_quantization,
                            translate_reductions, translate_indexing}) {
    const Terms results = family(node, *this);
    for (size_t i = 0; i < results.size(); ++i) define(node.results()[i], results[i]);
    if (!results.empty()) return;
  }
  refuse("Taper has no ONNX form of {}", node.op().name());
}

Model Translation::finish(const ir::Values& outputs) && {
  std::unordered_set<std::string> computed;
  for (const Node& node : model_.nodes) computed.insert(node.outputs.begin(), node.outputs.end());
  std::unordered_map<std::string, std::string> new_names;
  for (const ir::Value output : outputs) {
    Term term = (*this)[output];
    // A tensor has one name, so one that has been given its name already is copied.
    if (!computed.contains(term.name) || new_names.contains(term.name)) term = emit("Identity", {term});
    model_.outputs.push_back(port_of(output_name(model_.outputs.size()), output.type()));
    new_names[term.name] = model_.outputs.back().name;
  }
  for (Node& node : model_.nodes) {
    for (std::vector<std::string>* names : {&node.inputs, &node.outputs}) {
      for (std::string& name : *names) {
        if (const auto renamed = new_names.find(name); renamed != new_names.end()) name = renamed->second;
      }
    }
  }
  return std::move(model_);
}

Term Translation::operator[](ir::Value value) {
  const auto known = terms_.find(value);
  return known != terms_.end() ? known->second : terms_[value] = constant(*value.constant());
}

Term Translation::number(ir::Value value) {
  if (value.dtype() == DType::boolean) return cast((*this)[value], DType::i32);
  require_arithmetic(value.dtype());
  return (*this)[value];
}

Term Translation::emit(std::string_view op, const Terms& inputs, Attributes attributes) {
  return emit(inputs.front().dtype, op, inputs, std::move(attributes));
}

Term Translation::emit(DType result, std::string_view op, const Terms& inputs, Attributes attributes) {
  return emit_many({result}, op, inputs, std::move(attributes)).front();
}

Terms Translation::emit_many(std::initializer_list<DType> results, std::string_view op, const Terms& inputs,
                             Attributes attributes) {
  require(!contains(dialect_.missing_operators, op), "{} has no {}", dialect_.vendor, op);
  Node node{.op = std::string(op), .name = next_name(), .attributes = std::move(attributes)};
  for (const Term& input : inputs) node.inputs.push_back(input.name);
  while (!node.inputs.empty() && node.inputs.back().empty()) node.inputs.pop_back();
  Terms terms;
  for (const DType dtype : results) {
    node.outputs.push_back(fmt::format("{}_out{}", node.name, terms.size()));
    terms.push_back({node.outputs.back(), dtype});
  }
  model_.nodes.push_back(std::move(node));
  return terms;
}

Term Translation::constant(const HostTensor& tensor) {
  model_.initializers.push_back({fmt::format("constant_{}", model_.initializers.size()), tensor});
  return {model_.initializers.back().name, tensor.dtype()};
}

Term Translation::scalar(double value, DType dtype) {
  return constant(HostTensor::from_values<double>(dtype, {}, {&value, 1}));
}

Term Translation::integers(const ir::Ints& values) {
  return constant(HostTensor::from_values<int64_t>(DType::i64, {std::ssize(values)}, values));
}

Term Translation::cast(const Term& x, DType dtype) {
  return x.dtype == dtype ? x : emit(dtype, "Cast", {x}, {{"to", int64_t{element_type(dtype)}}});
}

Term Translation::where(const Term& condition, const Term& if_true, const Term& if_false) {
  return emit(if_true.dtype, "Where", {condition, if_true, if_false});
}

Term Translation::transpose(const Term& x, const ir::Ints& axes) {
  return std::is_sorted(axes.begin(), axes.end()) ? x : emit("Transpose", {x}, {{"perm", axes}});
}

void Translation::require_allowed(const ir::Type& type) const {
  require(contains(dialect_.dtypes, type.dtype), "{} is given no {} tensors", dialect_.vendor, type.dtype);
  require(std::ssize(type.shape) <= dialect_.max_rank, "{} takes up to {} axes, not {}", dialect_.vendor,
          dialect_.max_rank, type.shape.size());
  for (const ir::Dim& dim : type.shape) {
    require(dim != 0, "{} is empty", type);
    require(dim.is_static() || dialect_.dynamic_sizes, "{} needs static sizes, and has {}", dialect_.vendor, type);
    std::vector<ir::SymbolPtr> symbols;
    dim.collect_symbols(symbols);
    for (const ir::SymbolPtr& symbol : symbols)
      require(!symbol->depends_on_data(), "the shape of {} depends on data", type);
  }
}

void Translation::define(ir::Value value, const Term& term) {
  terms_[value] = term;
  remember_sizes(value.shape(), term);
}

std::string Translation::next_name() {
  return node_name(node_->id(), parts_++, node_->covers().empty() ? node_->op().name() : node_->covers()[0]->name);
}

}  // namespace taper::onnx
