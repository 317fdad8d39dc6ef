#include "taper/commands/signatures.h"

#include <algorithm>

#include "taper/formats/identify/identify.h"
#include "taper/session/bundle.h"
#include "taper/session/open_program.h"
#include "taper/session/plan_info.h"
#include "taper/support/error.h"
#include "taper/support/json_writer.h"

namespace taper::commands {
namespace {

namespace wire = pte::wire;
using session::Port;

void write_port(const Port& port, JsonWriter& json) {
  json.begin_object().member("name", port.name).member("type", port.type).member("dtype", name_of(port.dtype));
  json.key("shape").array(port.shape).member("dynamic", port.dynamic).end();
}

void write_fixed(const wire::Value& value, JsonWriter& json) {
  json.begin_array();
  switch (value.value_type()) {
    case wire::AnyValue::Int: json.value(value.value_as_Int()->value()); break;
    case wire::AnyValue::Bool: json.value(value.value_as_Bool()->value()); break;
    case wire::AnyValue::Double: json.value(value.value_as_Double()->value()); break;
    case wire::AnyValue::String: json.value(pte::text_of(value.value_as_String()->value())); break;
    default: json.null();
  }
  json.end();
}

/// ExecuTorch's plans have a value for every leaf, fixed or not.
std::string leaves_of_plan(const wire::Plan& plan, const session::MethodInfo& method) {
  JsonWriter json;
  json.begin_object().key("inputs").begin_array();
  for (size_t i = 0; i < method.inputs.size(); ++i) {
    if (method.inputs[i].is_tensor) {
      json.value("tensor");
    } else {
      write_fixed(*plan.values()->Get(plan.inputs()->Get(i)), json);
    }
  }
  json.end().key("outputs").begin_array();
  for (const Port& port : method.outputs) {
    port.type == "None" ? json.begin_array().null().end() : json.value(port.is_tensor ? "tensor" : "number");
  }
  return json.end().end().text();
}

void write_method(const pte::ProgramFile& file, const wire::Plan& plan, JsonWriter& json) {
  const auto [method, updated] = session::read_plan_info(file, plan);
  json.begin_object().member("name", method.name).key("inputs").begin_array();
  for (const Port& port : method.inputs) {
    if (port.is_tensor) write_port(port, json);
  }
  json.end().key("outputs").begin_array();
  for (const Port& port : method.outputs) write_port(port, json);
  json.end().key("updated").begin_array();
  for (const size_t place : updated)
    json.value(std::ranges::count(std::span(method.inputs).first(place), true, &Port::is_tensor));
  json.end();

  const wire::Containers* trees = plan.containers();
  json.member("input_tree", pte::text_of(trees != nullptr ? trees->inputs() : nullptr));
  json.member("output_tree", pte::text_of(trees != nullptr ? trees->outputs() : nullptr));
  const wire::Signature* signature = file.signature(plan);
  const std::string leaves(pte::text_of(signature != nullptr ? signature->leaves() : nullptr));
  json.member("leaves", leaves.empty() ? leaves_of_plan(plan, method) : leaves).end();
}

}  // namespace

std::string signatures_json(const SharedBytes& program) {
  const bool bundled = identify(program) == FileKind::bpte;
  const pte::ProgramFile file =
      session::open_program(bundled ? session::read_bundle(program.bytes).program : program.bytes);
  JsonWriter json;
  json.begin_array();
  for (const wire::Plan* plan : file.plans()) write_method(file, *plan, json);
  return json.end().text();
}

}  // namespace taper::commands
