#include "taper/import/exported.h"

#include <simdjson.h>

#include <cmath>

#include "taper/base/limits.h"
#include "taper/formats/pt2/archive.h"
#include "taper/import/source_location.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::import {
namespace {

using Json = simdjson::dom::element;
using Kind = ExportedArgument::Kind;

constexpr int64_t schema_major = 8;
static_assert(simdjson::DEFAULT_MAX_DEPTH == limits::json_depth);

std::string text(Json json) { return std::string(json.get_string().value()); }
simdjson::dom::array items(Json json) { return json.get_array().value(); }
simdjson::dom::object members(Json json) { return json.get_object().value(); }

std::optional<Json> optional_field(Json json, std::string_view key) {
  Json found;
  return json[key].get(found) == simdjson::SUCCESS && !found.is_null() ? std::optional(found) : std::nullopt;
}

Json field(Json json, std::string_view key) {
  const std::optional<Json> found = optional_field(json, key);
  require(found, "the graph is damaged: the field '{}' is missing", key);
  return *found;
}

std::string_view optional_text(Json json, std::string_view key) {
  const std::optional<Json> found = optional_field(json, key);
  return found ? found->get_string().value() : std::string_view();
}

std::vector<std::string> optional_texts(Json json, std::string_view key) {
  std::vector<std::string> texts;
  if (const std::optional<Json> found = optional_field(json, key)) {
    for (const Json item : items(*found)) texts.push_back(text(item));
  }
  return texts;
}

/// A union is an object with one member.
simdjson::dom::key_value_pair variant(Json json) {
  require(members(json).size() == 1, "the graph is damaged: expected an object with one field");
  return *members(json).begin();
}

double real(Json json) {
  if (!json.is_string()) return json.get_double().value();
  const std::string name = text(json);
  return name == "NaN" ? NAN : name == "-Infinity" ? -INFINITY : INFINITY;
}

ExportedNumber read_number(Json json, DType dtype = DType::i64) {
  const auto [kind, value] = variant(json);
  if (kind == "as_int") return {dtype, "", value.get_int64().value()};
  if (kind == "as_bool") return {dtype, "", value.get_bool().value() ? 1 : 0};
  if (kind == "as_float") return {dtype, fmt::format("{:.17e}", real(value))};
  const std::optional<Json> hint = optional_field(value, "hint");
  return {dtype, text(field(value, "expr_str")), hint ? read_number(*hint).example : std::nullopt};
}

ExportedTensor read_tensor(Json json) {
  ExportedTensor tensor{field(json, "dtype").get_int64().value()};
  for (const Json size : items(field(json, "sizes"))) tensor.sizes.push_back(read_number(size));
  for (const Json stride : items(field(json, "strides"))) tensor.strides.push_back(read_number(stride));
  tensor.offset = read_number(field(json, "storage_offset"));
  tensor.dense = field(json, "layout").get_int64().value() == pt2::strided_layout;
  return tensor;
}

ExportedGraph read_graph(Json json);

/// Refuses a graph that is too large or too deep, before any of it is copied. Gives its nodes and those of its
/// subgraphs.
size_t count_nodes(Json graph, int depth) {
  require(depth <= limits::subgraph_depth, "subgraphs nest deeper than {} levels", limits::subgraph_depth);
  size_t count = items(field(graph, "nodes")).size();
  for (const Json node : items(field(graph, "nodes"))) {
    require(count <= limits::nodes, "the graph has more than the limit of {} nodes", limits::nodes);
    for (const Json input : items(field(node, "inputs"))) {
      const auto [kind, value] = variant(field(input, "arg"));
      if (kind == "as_graph") count += count_nodes(field(value, "graph"), depth + 1);
    }
  }
  return count;
}

ExportedArgument read_argument(std::string_view kind, Json value);

ExportedArgument read_argument(Json json) {
  const auto [kind, value] = variant(json);
  return read_argument(kind, value);
}

ExportedArgument read_list(Kind kind, std::string_view item_kind, Json json) {
  ExportedArgument list{kind};
  for (const Json item : items(json)) list.items.push_back(read_argument(item_kind, item));
  return list;
}

ExportedArgument read_dtype(Json json) {
  try {
    // The result's recorded dtype tells import when a complex one is meant.
    const int64_t number = json.get_int64().value();
    const std::optional<DType> part = pt2::complex_part_dtype(number);
    return {.literal = part ? *part : pt2::dtype_numbered(number)};
  } catch (const Error& error) {
    return {.kind = Kind::unsupported, .name = error.what()};
  }
}

ExportedArgument read_argument(std::string_view kind, Json value) {
  if (kind == "as_tensor") return {.kind = Kind::tensor, .name = text(field(value, "name"))};
  if (kind == "as_name") return {.kind = Kind::number, .name = text(value)};
  if (kind == "as_none") return {};
  if (kind == "as_int") return {.literal = value.get_int64().value()};
  if (kind == "as_float") return {.literal = real(value)};
  if (kind == "as_bool") return {.literal = value.get_bool().value()};
  if (kind == "as_string") return {.literal = text(value)};
  if (kind == "as_scalar_type") return read_dtype(value);
  if (kind == "as_graph") {
    return {.kind = Kind::graph, .graph = std::make_shared<ExportedGraph>(read_graph(field(value, "graph")))};
  }
  if (kind == "as_tensors") return read_list(Kind::tensor_list, "as_tensor", value);
  if (kind == "as_optional_tensors") return read_list(Kind::tensor_list, "as_optional_tensor", value);
  if (kind.starts_with("as_sym_") || kind == "as_optional_tensor") {
    return kind.ends_with('s') ? read_list(Kind::number_list, "as_sym_item", value) : read_argument(value);
  }
  if (kind == "as_ints" || kind == "as_floats" || kind == "as_bools") {
    return read_list(Kind::number_list, kind.substr(0, kind.size() - 1), value);
  }
  return {.kind = Kind::unsupported, .name = fmt::format("an argument of the kind {} is not supported", kind)};
}

ExportedArguments read_arguments(Json json) { return read_list(Kind::tensor_list, "as_optional_tensor", json).items; }

ExportedNode read_node(Json json) {
  constexpr std::string_view prefix = "torch.ops.";
  ExportedNode node{text(field(json, "target"))};
  node.is_python_function = !node.target.starts_with(prefix);
  if (!node.is_python_function) node.target.erase(0, prefix.size());
  for (const Json input : items(field(json, "inputs"))) {
    node.input_names.push_back(text(field(input, "name")));
    node.inputs.push_back(read_argument(field(input, "arg")));
  }
  node.outputs = read_arguments(field(json, "outputs"));

  node.name = optional_text(json, "name");
  if (const ExportedArguments outputs = flattened(node.outputs); node.name.empty() && !outputs.empty()) {
    node.name = outputs.front().name;  // Older archives name only the values.
  }
  if (const std::optional<Json> metadata = optional_field(json, "metadata")) {
    node.module = innermost_module(optional_text(*metadata, "nn_module_stack"));
    node.line = innermost_user_line(optional_text(*metadata, "stack_trace"));
  }
  return node;
}

ExportedGraph read_graph(Json json) {
  ExportedGraph graph{read_arguments(field(json, "inputs")), read_arguments(field(json, "outputs"))};
  for (const Json node : items(field(json, "nodes"))) graph.nodes.push_back(read_node(node));
  for (const auto [name, tensor] : members(field(json, "tensor_values")))
    graph.tensors.emplace(name, read_tensor(tensor));
  constexpr std::pair<std::string_view, DType> tables[] = {
      {"sym_int_values", DType::i64}, {"sym_float_values", DType::f64}, {"sym_bool_values", DType::boolean}};
  for (const auto& [key, dtype] : tables) {
    const std::optional<Json> table = optional_field(json, key);
    if (!table) continue;
    for (const auto [name, number] : members(*table)) graph.numbers.emplace(name, read_number(number, dtype));
  }
  return graph;
}

std::vector<ExportedRole> read_roles(Json json) {
  std::vector<ExportedRole> roles;
  for (const Json spec : items(json)) {
    const auto [kind, fields] = variant(spec);
    roles.push_back({std::string(kind)});
    for (const auto [key, value] : members(fields)) {
      if (key.ends_with("_name")) roles.back().target = text(value);
    }
  }
  return roles;
}

ExportedProgram read_program(Json json) {
  ExportedProgram program;
  program.torch_version = optional_text(json, "torch_version");
  const int64_t major = field(field(json, "schema_version"), "major").get_int64().value();
  require(major == schema_major, "the graph has schema version {} (torch {}), and this Taper reads version {}", major,
          program.torch_version, schema_major);

  const Json module = field(json, "graph_module");
  count_nodes(field(module, "graph"), 0);
  program.graph = read_graph(field(module, "graph"));
  program.input_roles = read_roles(field(field(module, "signature"), "input_specs"));
  program.output_roles = read_roles(field(field(module, "signature"), "output_specs"));
  require(program.input_roles.size() == program.graph.inputs.size() &&
              program.output_roles.size() == program.graph.outputs.size(),
          "the graph is damaged: its signature does not match its inputs and outputs");

  for (const auto [key, bounds] : members(field(json, "range_constraints"))) {
    ir::Range& range = program.ranges[std::string(key)];
    if (const auto low = optional_field(bounds, "min_val"); low && low->is_int64())
      range.min = low->get_int64().value();
    if (const auto high = optional_field(bounds, "max_val"); high && high->is_int64())
      range.max = high->get_int64().value();
  }
  program.guards = optional_texts(json, "guards_code");
  for (const Json call : items(field(module, "module_call_graph"))) {
    const std::optional<Json> signature = optional_field(call, "signature");
    if (!signature || !optional_text(call, "fqn").empty()) continue;
    program.input_tree = optional_text(*signature, "in_spec");
    program.output_tree = optional_text(*signature, "out_spec");
    program.argument_names = optional_texts(*signature, "forward_arg_names");
  }
  if (const std::optional<Json> tuples = optional_field(module, "treespec_namedtuple_fields")) {
    for (const auto [name, tuple] : members(*tuples))
      program.tuple_fields.emplace(name, optional_texts(tuple, "field_names"));
  }
  return program;
}

}  // namespace

ExportedArguments flattened(const ExportedArguments& arguments) {
  ExportedArguments result;
  for (const ExportedArgument& argument : arguments) {
    if (argument.kind == Kind::tensor_list || argument.kind == Kind::number_list) {
      result.insert(result.end(), argument.items.begin(), argument.items.end());
    } else {
      result.push_back(argument);
    }
  }
  return result;
}

const ExportedTensor& ExportedGraph::tensor(const std::string& name) const {
  require(tensors.contains(name), "the graph is damaged: it records no type for '{}'", name);
  return tensors.at(name);
}

const ExportedNumber& ExportedGraph::number(const std::string& name) const {
  require(numbers.contains(name), "the graph is damaged: it records no value for '{}'", name);
  return numbers.at(name);
}

ExportedProgram read_exported_program(std::string_view json) {
  try {
    simdjson::dom::parser parser;
    return read_program(parser.parse(json.data(), json.size()).value());
  } catch (const simdjson::simdjson_error& error) {
    require(error.error() != simdjson::DEPTH_ERROR, "the graph nests deeper than {} levels", limits::json_depth);
    require(error.error() != simdjson::MEMALLOC, "no memory to read a graph of {}", byte_count(json.size()));
    refuse("the graph is damaged: {}", error.what());
  }
}

}  // namespace taper::import
