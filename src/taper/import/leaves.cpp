#include "taper/import/leaves.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <cmath>

#include "taper/support/json_writer.h"

namespace taper::import {
namespace {

using Kind = ExportedArgument::Kind;

/// JSON has no NaN or infinity, so those become {"float": "inf"} and so on.
void write_literal(const ir::Argument& literal, JsonWriter& json) {
  if (const auto* flag = literal.get<bool>()) {
    json.value(*flag);
  } else if (literal.get<ir::Dim>() != nullptr) {
    json.value(literal.as<int64_t>());
  } else if (const auto* real = literal.get<double>()) {
    std::isfinite(*real) ? json.value(*real) : json.begin_object().member("float", fmt::format("{}", *real)).end();
  } else if (const auto* text = literal.get<std::string>()) {
    json.value(*text);
  } else {
    json.null();
  }
}

void write_input(const ExportedArgument& input, JsonWriter& json) {
  if (input.kind == Kind::tensor || input.kind == Kind::number) {
    json.value(input.kind == Kind::tensor ? "tensor" : "number");
  } else {
    write_literal(input.literal, json.begin_array());
    json.end();
  }
}

/// The program returns even a fixed number, as a tensor of rank 0.
void write_output(const ExportedArgument& output, JsonWriter& json) {
  if (output.kind == Kind::literal && output.literal.is_none()) {
    json.begin_array().null().end();
  } else {
    json.value(output.kind == Kind::tensor ? "tensor" : "number");
  }
}

std::string on_one_line(const std::string& json) {
  std::string line(json.size(), ' ');
  size_t size = 0;
  if (simdjson::minify(json.data(), json.size(), line.data(), size) != simdjson::SUCCESS) return json;
  return line.substr(0, size);
}

}  // namespace

std::string describe_leaves(const ExportedProgram& program) {
  JsonWriter json;
  json.begin_object().key("inputs").begin_array();
  for (size_t i = 0; i < program.input_roles.size(); ++i) {
    const std::string& role = program.input_roles[i].kind;
    if (role == "user_input" || role == "constant_input") write_input(program.graph.inputs[i], json);
  }
  json.end().key("outputs").begin_array();
  for (size_t i = 0; i < program.output_roles.size(); ++i) {
    if (program.output_roles[i].kind == "user_output") write_output(program.graph.outputs[i], json);
  }
  json.end().key("arguments").array(program.argument_names).key("fields").begin_object();
  for (const auto& [name, fields] : program.tuple_fields) json.key(name).array(fields);
  return on_one_line(json.end().end().text());
}

}  // namespace taper::import
