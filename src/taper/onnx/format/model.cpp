#include "taper/onnx/format/model.h"

#include <protozero/pbf_writer.hpp>
#include <set>

#include "taper/onnx/format/fields.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::onnx {
namespace {

using Message = protozero::pbf_writer;

constexpr int64_t operator_set = 21;
constexpr size_t max_bytes = INT32_MAX;
/// Room for what is not a weight, so that the buffer is seldom moved.
constexpr size_t bytes_per_entry = 256;

enum AttributeKind : uint8_t { kind_float = 1, kind_int = 2, kind_string = 3, kind_ints = 7 };

void write(const Attribute& attribute, Message message) {
  message.add_string(field::attribute_name, attribute.name);
  if (const auto* integer = std::get_if<int64_t>(&attribute.value)) {
    message.add_int64(field::as_int, *integer);
    message.add_enum(field::attribute_kind, kind_int);
  } else if (const auto* real = std::get_if<float>(&attribute.value)) {
    message.add_float(field::as_float, *real);
    message.add_enum(field::attribute_kind, kind_float);
  } else if (const auto* text = std::get_if<std::string>(&attribute.value)) {
    message.add_bytes(field::as_string, *text);
    message.add_enum(field::attribute_kind, kind_string);
  } else {
    for (const int64_t item : std::get<std::vector<int64_t>>(attribute.value)) message.add_int64(field::as_ints, item);
    message.add_enum(field::attribute_kind, kind_ints);
  }
}

void write(const Node& node, Message message) {
  for (const std::string& name : node.inputs) message.add_string(field::node_input, name);
  for (const std::string& name : node.outputs) message.add_string(field::node_output, name);
  message.add_string(field::node_name, node.name);
  message.add_string(field::node_op, node.op);
  for (const Attribute& attribute : node.attributes) write(attribute, {message, field::node_attribute});
  if (!node.domain.empty()) message.add_string(field::node_domain, node.domain);
}

void write(const Initializer& initializer, Message message) {
  const HostTensor& tensor = initializer.tensor;
  for (const int64_t size : tensor.shape()) message.add_int64(field::tensor_dims, size);
  message.add_int32(field::tensor_type, element_type(tensor.dtype()));
  message.add_string(field::tensor_name, initializer.name);
  message.add_bytes(field::tensor_bytes, tensor.data<char>(), tensor.bytes().size());
  tensor.done_reading();
}

void write(const Port& port, Message message) {
  message.add_string(field::value_name, port.name);
  Message type(message, field::value_type);
  Message tensor(type, field::type_tensor);
  tensor.add_int32(field::type_element, element_type(port.dtype));
  // protozero drops an empty message, and no shape would mean an unknown rank.
  if (port.shape.empty()) return tensor.add_message(field::type_shape, std::string());
  Message shape(tensor, field::type_shape);
  for (const auto& size : port.shape) {
    Message dim(shape, field::shape_dim);
    if (const auto* name = std::get_if<std::string>(&size)) {
      dim.add_string(field::dim_name, *name);
    } else {
      dim.add_int64(field::dim_value, std::get<int64_t>(size));
    }
  }
}

void write_graph(const Model& model, Message graph) {
  for (const Node& node : model.nodes) write(node, {graph, field::graph_node});
  graph.add_string(field::graph_name, "partition");
  for (const Initializer& initializer : model.initializers) write(initializer, {graph, field::graph_initializer});
  for (const Port& port : model.inputs) write(port, {graph, field::graph_input});
  for (const Port& port : model.outputs) write(port, {graph, field::graph_output});
}

void write_model(const Model& model, Message message) {
  message.add_int64(field::model_ir_version, ir_version);
  message.add_string(field::model_producer, "taper");
  write_graph(model, {message, field::model_graph});
  std::set<std::string> domains = {""};
  for (const Node& node : model.nodes) domains.insert(node.domain);
  for (const std::string& domain : domains) {
    Message set(message, field::model_operator_set);
    set.add_string(field::set_domain, domain);
    set.add_int64(field::set_version, domain.empty() ? operator_set : 1);
  }
}

void require_within_limit(size_t bytes) {
  require(bytes <= max_bytes,
          "an ONNX model holds up to 2 GB, and this one needs {}; quantize it, or cut it with --skip-delegate-node-ids",
          byte_count(bytes));
}

struct Buffer final : HostTensor::Storage {
  std::string bytes;
};

}  // namespace

SharedBytes serialize(const Model& model) {
  size_t weights = 0;
  for (const Initializer& initializer : model.initializers) weights += initializer.tensor.bytes().size();
  require_within_limit(weights);
  const auto buffer = std::make_shared<Buffer>();
  buffer->bytes.reserve(weights + (model.nodes.size() + model.initializers.size()) * bytes_per_entry);
  write_model(model, Message(buffer->bytes));
  require_within_limit(buffer->bytes.size());
  return {bytes_of(buffer->bytes), buffer};
}

int32_t element_type(DType dtype) {
  switch (dtype) {
    case DType::f32: return 1;
    case DType::u8: return 2;
    case DType::i8: return 3;
    case DType::u16: return 4;
    case DType::i16: return 5;
    case DType::i32: return 6;
    case DType::i64: return 7;
    case DType::boolean: return 9;
    case DType::f16: return 10;
    case DType::f64: return 11;
    case DType::u32: return 12;
    case DType::u64: return 13;
    case DType::bf16: return 16;
  }
  return 0;
}

}  // namespace taper::onnx
