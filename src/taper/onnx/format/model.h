#pragma once

// The part of ONNX's ModelProto that Taper writes.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "taper/support/shared_bytes.h"

namespace taper::onnx {

struct Attribute {
  std::string name;
  std::variant<int64_t, float, std::string, std::vector<int64_t>> value;
};
using Attributes = std::vector<Attribute>;

struct Node {
  std::string op;
  std::string name;
  /// An optional input that is left out has an empty name.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
  /// Empty for a standard operator. Any other domain is imported at its version 1.
  std::string domain;
};

/// An input or an output of the graph.
struct Port {
  std::string name;
  DType dtype = DType::f32;
  /// A dynamic size is a name. Equal names mean equal sizes.
  std::vector<std::variant<int64_t, std::string>> shape;
};

struct Initializer {
  std::string name;
  HostTensor tensor;
};

struct Model {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Initializer> initializers;
  std::vector<Node> nodes;
};

/// A whole .onnx file, of IR version 10 and operator set 21: the oldest with 16-bit quantization.
/// Refuses a model over protobuf's limit of 2 GB.
SharedBytes serialize(const Model& model);

/// ONNX's number for the dtype, which ONNX Runtime uses too.
int32_t element_type(DType dtype);

}  // namespace taper::onnx
