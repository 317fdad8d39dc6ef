#include "taper/backends/cpu/backend.h"

#include <algorithm>

#include "taper/backends/cpu/translation.h"
#include "taper/cpu/blob.h"
#include "taper/cpu/engine.h"
#include "taper/cpu/infer.h"
#include "taper/ir/sizes/bindings.h"
#include "taper/support/content_key.h"
#include "taper/support/error.h"

namespace taper::backends {
namespace {

class CpuLowering final : public partition::Lowering {
 public:
  void add(const ir::Node& node) override {
    CpuTranslation alone;
    alone.translate(node);
    alone.check();
  }

  // Translating is cheap, and only now is the order of the inputs known.
  partition::DelegateBlob finish(const ir::Graph& partition) override {
    CpuTranslation whole;
    for (ir::Value input : partition.inputs()) whole.operand(input);
    for (const ir::Node& node : partition) whole.translate(node);
    return std::move(whole).finish(partition.outputs());
  }
};

}  // namespace

std::unique_ptr<partition::Lowering> CpuBackend::start() const { return std::make_unique<CpuLowering>(); }

void CpuTranslation::translate(const ir::Node& node) {
  node_id_ = node.id();
  const std::vector<cpu::ValueId> results = translate_operator(node, *this);
  for (size_t i = 0; i < results.size(); ++i) {
    graph_.nodes[results[i]].value_debug_id = node.results()[i].id();
    values_[node.results()[i]] = results[i];
  }
}

cpu::ValueId CpuTranslation::add(cpu::Op op, std::vector<cpu::ValueId> inputs) {
  const cpu::ValueId id = graph_.add(std::move(op), std::move(inputs));
  graph_.nodes[id].debug_id = node_id_;
  return id;
}

cpu::ValueId CpuTranslation::operand(ir::Value value) {
  const auto [entry, is_new] = values_.try_emplace(value);
  if (!is_new) return entry->second;
  const HostTensor* constant = value.constant();
  if (constant == nullptr) return entry->second = graph_.add(cpu::Input{value.dtype(), example_of(value.shape())});
  if (value.dtype() == DType::f32 && value.rank() == 0)
    return entry->second = graph_.add(cpu::Scalar{constant->at<float>(0)});
  return entry->second = weight(*constant);
}

cpu::ValueId CpuTranslation::weight(const HostTensor& tensor) {
  const Shape& shape = tensor.shape();
  const cpu::ValueId id = graph_.add(cpu::Weight{tensor.dtype(), {shape.begin(), shape.end()}, {}, tensor.bytes()});
  weights_.emplace_back(id, tensor);
  return id;
}

cpu::Size CpuTranslation::size(const ir::Dim& dim) {
  if (dim.is_static()) return {dim.value()};
  const auto known = std::find(size_arguments_.begin(), size_arguments_.end(), dim);
  if (known != size_arguments_.end()) return {known - size_arguments_.begin(), true};
  size_arguments_.push_back(dim);
  return graph_.add_size_argument(example_of(dim));
}

std::vector<cpu::Size> CpuTranslation::sizes(const ir::Dims& dims) {
  std::vector<cpu::Size> result;
  for (const ir::Dim& dim : dims) result.push_back(size(dim));
  return result;
}

int64_t CpuTranslation::example_of(const ir::Dim& dim) {
  std::vector<ir::SymbolPtr> symbols;
  dim.collect_symbols(symbols);
  ir::SizeBindings examples;
  for (const ir::SymbolPtr& symbol : symbols) {
    examples_are_real_ = examples_are_real_ && !symbol->depends_on_data();
    examples.bind(*symbol, symbol->example.value_or(std::clamp<int64_t>(2, symbol->range.min, symbol->range.max)));
  }
  return examples.evaluate(dim);
}

std::vector<int64_t> CpuTranslation::example_of(const ir::Dims& dims) {
  require(dims.size() <= cpu::max_graph_rank, "the engine takes tensors of up to {} axes", cpu::max_graph_rank);
  std::vector<int64_t> result;
  for (const ir::Dim& dim : dims) result.push_back(std::max<int64_t>(example_of(dim), 0));
  return result;
}

void CpuTranslation::check() const {
  if (examples_are_real_) taper::check(cpu::infer_types(graph_, taper::check(cpu::example_signature(graph_))));
}

partition::DelegateBlob CpuTranslation::finish(const ir::Values& outputs) && {
  for (ir::Value output : outputs) graph_.outputs.push_back(operand(output));
  partition::DelegateBlob blob{.backend_id = std::string(cpu::backend_id), .size_arguments = size_arguments_};
  for (const auto& [id, tensor] : weights_) {
    blob.weights.push_back({content_key(tensor), tensor});
    std::get<cpu::Weight>(graph_.nodes[id].op).key = blob.weights.back().key;
  }
  blob.bytes = cpu::write_blob(graph_);
  return blob;
}

}  // namespace taper::backends
