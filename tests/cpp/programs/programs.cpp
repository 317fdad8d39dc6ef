#include "programs/programs.h"

#include <random>

#include "taper/compiler/lower.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/ir/text/parse.h"
#include "taper/ops/library.h"

namespace taper::testing {
namespace {

void randomize(HostTensor tensor, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> number(is_float(tensor.dtype()) ? -1 : 0, is_float(tensor.dtype()) ? 1 : 8);
  for (int64_t i = 0; i < tensor.numel(); ++i) store_element(tensor.mutable_data(), tensor.dtype(), i, number(random));
}

}  // namespace

HostTensor random_tensor(DType dtype, const Shape& shape, unsigned seed) {
  HostTensor tensor = HostTensor::allocate(dtype, shape);
  randomize(tensor, seed);
  return tensor;
}

SharedBytes compile_text(std::string_view text, const std::string& target, Written written) {
  ir::Method method = ir::parse(text, ops::find_core_operator);
  for (const ir::Node& node : *method.graph) {
    for (const ir::Value input : node.inputs()) {
      if (input.constant() != nullptr && is_float(input.dtype())) randomize(*input.constant(), input.id());
    }
  }
  if (written != Written::nothing) method.mutated = {method.graph->inputs().size() - 1};
  if (written == Written::buffer) {
    const ir::Value buffer = method.graph->inputs().back();
    const std::vector<double> zeros(buffer.numel().value());
    method.states = {
        {"buffer", HostTensor::from_values<double>(buffer.dtype(), ir::static_shape(buffer.shape()), zeros)}};
  }

  const Options options{.target = target};
  compiler::PassRunner runner(options, {});
  compiler::Report report;
  const emit::LoweredMethod lowered = compiler::lower(
      method, compiler::find_target(options), compiler::SkipList(options, {&method, 1}), options, runner, report);
  MemorySink sink;
  emit::emit_program({&lowered, 1}, {.stock_runtime = target != "cpu"}, sink);
  return sink.contents();
}

SharedBytes layers(int width, const std::string& target) {
  return compile_text(fmt::format(R"(
    size rows in [1, 64] = 2
    graph(%x: float32[rows, {0}]) {{
      %first: float32[{0}, {0}] = constant [0.0]
      %second: float32[{0}, {0}] = constant [0.0]
      %a = aten.linear(%x, %first, none)
      %b = aten.cumsum(%a, 0)
      %c = aten.linear(%b, %second, none)
      return %c
    }})",
                                  width),
                      target);
}

SharedBytes accumulator() {
  return compile_text(R"(
    graph(%x: float32[2], %total: float32[2]) {
      %sum = aten.add(%x, %total)
      return %sum, %sum
    })",
                      "cpu", Written::buffer);
}

SharedBytes network(const std::string& name, const std::string& quantize) {
  const compiler::MethodSource sources[] = {{.path = fmt::format("{}/{}.pt2", TAPER_NETWORKS, name)}};
  MemorySink sink;
  compiler::compile(sources, {.no_verify = true, .quantize = quantize, .threads = 1}, sink);
  return sink.contents();
}

}  // namespace taper::testing
