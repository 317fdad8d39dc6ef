#include "taper/onnx/writer/writer.h"

#include "taper/onnx/writer/translation.h"

namespace taper::onnx {

void check_node(const ir::Node& node, const Dialect& dialect) {
  Translation alone(dialect, Translation::Mode::trial);
  for (const ir::Value input : node.inputs()) {
    if (input.constant() == nullptr) alone.add_input(input);
  }
  alone.translate(node);
}

Model write_model(const ir::Graph& partition, const ir::Values& outputs, const Dialect& dialect) {
  Translation whole(dialect, Translation::Mode::real);
  for (const ir::Value input : partition.inputs()) whole.add_input(input);
  for (const ir::Node& node : partition) whole.translate(node);
  return std::move(whole).finish(outputs);
}

}  // namespace taper::onnx
