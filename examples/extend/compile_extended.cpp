// A compiler that knows the two custom operators of model.py, and has one more pass.
//
//   compile_extended MODEL.pt2 PROGRAM.pte [TARGET]

#include "kernel.h"
#include "taper/compiler/compiler.h"
#include "taper/kernels/registry/registry.h"
#include "taper/ops/core/activation.h"
#include "taper/ops/custom.h"
#include "taper/ops/operand.h"
#include "taper/passes/rewrite.h"
#include "taper/support/output_file.h"

namespace demo {
namespace {

using namespace taper;  // NOLINT(google-build-using-namespace)
using ir::Value;
using ops::operator*;

// An operator that stays whole is its arguments, a shape rule and the name of a kernel.
struct Swiglu {
  Value gate, up;
  double beta;
  TAPER_ARGUMENTS(gate, up, beta)
};

ir::Type infer_swiglu(const Swiglu& args) {
  require(args.gate.dtype() == DType::f32, "expected float32, found {}", args.gate.dtype());
  ops::require_type(args.up, args.gate.type(), "the second half");
  return args.gate.type();
}

constexpr ir::Op<Swiglu> swiglu({.name = "demo.swiglu", .infer = infer_swiglu, .kernel = "demo::swiglu.out"});

// An operator that is only a formula needs no kernel, and runs on any target.
Value squared_relu(Value x, double scale) {
  const Value positive = ops::relu({x});
  return positive * positive * scale;
}

// A pattern gives the values that replace a node's results, or nothing. This one finds `silu(gate) * up`.
ir::Values fuse_swiglu(const ir::Node& root) {
  const auto product = root.as(ops::mul);
  if (!product || product->a.dtype() != DType::f32 || product->a.type() != product->b.type()) return {};
  const auto silu = produced_by(product->a, ops::silu);
  if (!silu) return {};
  return {swiglu({silu->input, product->b, 1.0})};
}

void compile(const std::string& archive, const std::string& program, const std::string& target) {
  kernels::register_kernel(swiglu_kernel);  // Constant folding and verification run it.
  ops::define_custom("demo::swiglu(gate, up, beta=1.0)", [](Value gate, Value up, double beta) {
    return swiglu({gate, up, beta});
  });
  ops::define_custom("demo::squared_relu(x, scale=1.0)", squared_relu);
  const passes::Pass fusion =
      passes::pattern_pass("fuse-swiglu", "Finds SwiGLU where it is written out", {fuse_swiglu});

  const compiler::MethodSource sources[] = {{.path = archive}};
  OutputFile file(program);
  const compiler::Report report = compiler::compile(sources, {.target = target}, file, {fusion});
  file.commit();
  fmt::print("{}", to_json(report));
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) try {
  taper::require(argc == 3 || argc == 4, "usage: compile_extended MODEL.pt2 PROGRAM.pte [TARGET]");
  demo::compile(argv[1], argv[2], argc == 4 ? argv[3] : "cpu");
} catch (const std::exception& error) {
  fmt::print(stderr, "compile_extended: {}\n", error.what());
  return 1;
}
