#include "taper/backends/qnn/compile/activations.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace taper::backends::qnn {
namespace {

using onnx::Node;

bool is_activation(const Node* node) { return node != nullptr && (node->op == "Relu" || node->op == "Clip"); }

class Analysis {
 public:
  explicit Analysis(const onnx::Model& model) {
    for (const Node& node : model.nodes) {
      for (const std::string& output : node.outputs) producers_[output] = &node;
      for (const std::string& input : node.inputs) ++uses_[input];
    }
    for (const onnx::Port& output : model.outputs) ++uses_[output.name];
    for (const onnx::Initializer& constant : model.initializers) constants_[constant.name] = &constant.tensor;
  }

  /// The activations between a quantized layer and this QuantizeLinear, if they would keep the two apart.
  std::vector<const Node*> obstacles(const Node& quantize) const {
    std::vector<const Node*> chain;
    const Node* before = sole_source(quantize);
    for (; is_activation(before); before = sole_source(*before)) chain.push_back(before);
    if (before == nullptr || chain.empty() || (chain.size() == 1 && is_redundant(*chain[0], quantize))) return {};
    // A chain that starts at dequantized values is in integers from its first activation on.
    if (before->op == "DequantizeLinear") return {chain.begin(), chain.end() - 1};
    const auto is_dequantized = [&](const std::string& input) {
      return producer(input) != nullptr && producer(input)->op == "DequantizeLinear";
    };
    return std::ranges::any_of(before->inputs, is_dequantized) ? chain : std::vector<const Node*>();
  }

 private:
  const Node* producer(const std::string& name) const {
    const auto found = producers_.find(name);
    return found != producers_.end() ? found->second : nullptr;
  }
  /// The node whose result this one alone reads as its first input.
  const Node* sole_source(const Node& node) const {
    return uses_.at(node.inputs[0]) == 1 ? producer(node.inputs[0]) : nullptr;
  }
  double number(const std::string& name) const { return constants_.at(name)->at(0); }

  bool is_redundant(const Node& activation, const Node& quantize) const {
    const DType dtype = constants_.at(quantize.inputs[2])->dtype();
    const double levels = std::ldexp(1, 8 * static_cast<int>(size_of(dtype)));
    const double lowest = dtype == DType::u8 || dtype == DType::u16 ? 0 : -levels / 2;
    const auto level = [&](double real) {
      return std::nearbyint(real / number(quantize.inputs[1])) + number(quantize.inputs[2]);
    };
    if (activation.op == "Relu") return level(0) <= lowest;
    return level(number(activation.inputs[1])) <= lowest && level(number(activation.inputs[2])) >= lowest + levels - 1;
  }

  std::unordered_map<std::string, const Node*> producers_;
  std::unordered_map<std::string, size_t> uses_;
  std::unordered_map<std::string, const HostTensor*> constants_;
};

}  // namespace

void quantize_before_activations(onnx::Model& model) {
  const Analysis analysis(model);
  std::unordered_map<const Node*, const Node*> grid_for;
  for (const Node& node : model.nodes) {
    if (node.op != "QuantizeLinear") continue;
    for (const Node* activation : analysis.obstacles(node)) grid_for[activation] = &node;
  }
  std::vector<Node> nodes;
  for (const Node& node : model.nodes) {
    Node copy = node;
    if (const auto found = grid_for.find(&node); found != grid_for.end()) {
      for (const char* op : {"QuantizeLinear", "DequantizeLinear"}) {
        const std::string name = node.name + "_" + op, result = name + "_out";
        const std::vector<std::string>& grid = found->second->inputs;
        nodes.push_back({op, name, {std::exchange(copy.inputs[0], result), grid[1], grid[2]}, {result}});
      }
    }
    nodes.push_back(std::move(copy));
  }
  model.nodes = std::move(nodes);
}

}  // namespace taper::backends::qnn
