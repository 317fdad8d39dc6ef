#pragma once

#include <cstdint>

namespace taper::onnx {

inline constexpr int64_t ir_version = 10;

/// The field numbers of onnx.proto, by message.
namespace field {
enum Model : uint8_t { model_ir_version = 1, model_producer = 2, model_graph = 7, model_operator_set = 8 };
enum OperatorSet : uint8_t { set_domain = 1, set_version = 2 };
enum Graph : uint8_t { graph_node = 1, graph_name = 2, graph_initializer = 5, graph_input = 11, graph_output = 12 };
enum Node : uint8_t { node_input = 1, node_output, node_name, node_op, node_attribute, node_domain = 7 };
enum Attribute : uint8_t { attribute_name = 1, as_float, as_int, as_string, as_ints = 8, attribute_kind = 20 };
enum Tensor : uint8_t { tensor_dims = 1, tensor_type = 2, tensor_name = 8, tensor_bytes = 9 };
enum ValueInfo : uint8_t { value_name = 1, value_type = 2 };
enum Type : uint8_t { type_tensor = 1 };
enum TensorType : uint8_t { type_element = 1, type_shape = 2 };
enum Shape : uint8_t { shape_dim = 1 };
enum Dimension : uint8_t { dim_value = 1, dim_name = 2 };
}  // namespace field

}  // namespace taper::onnx
