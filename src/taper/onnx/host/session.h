#pragma once

#include <string>
#include <utility>
#include <vector>

#include "taper/base/bytes.h"
#include "taper/base/evalue.h"
#include "taper/base/tensor.h"
#include "taper/onnx/host/library.h"

namespace taper::onnx {

using KeyValues = std::vector<std::pair<std::string, std::string>>;

/// Where and how a model runs.
struct Placement {
  /// From `Library::devices_of`. The whole model runs there, or it does not load. Null means ONNX Runtime's own CPU
  /// kernels, on the graph as it is written: its integer kernels would round and saturate in ways of their own.
  const abi::Device* device = nullptr;
  KeyValues provider_options;
  /// ONNX Runtime's own "configuration entries".
  KeyValues settings;
  int threads = 1;
  /// False gives the provider the graph as it is written, with its nodes' names.
  bool rewrites = true;
  /// The name of the provider's allocator, if the inputs and outputs are to lie in its memory. Their shapes are fixed.
  std::string memory;
};

/// The placement as ONNX Runtime takes it, to make a session or to compile ahead of time.
Owned<abi::Options> make_options(const Placement& placement);

/// A loaded model whose inputs and outputs have the names of names.h. Failures throw Error.
class Session {
 public:
  /// `model` is not needed afterwards.
  Session(Bytes model, const Placement& placement);

  size_t input_count() const { return inputs_; }
  size_t output_count() const { return names_.size() - inputs_; }

  /// `args` are a delegate's: tensors, the inputs and then the outputs, which it resizes.
  void run(EValue::List args);

 private:
  /// Copies the arguments to and from tensors that the first call makes in the provider's memory.
  void run_in_place(EValue::List args, const std::vector<abi::Text>& names);

  Library& library_ = Library::get();
  Owned<abi::Session> session_;
  size_t inputs_ = 0;
  std::vector<std::string> names_;
  Owned<abi::Allocator> allocator_{nullptr, nullptr};
  std::vector<Owned<abi::Value>> allocated_;
  std::vector<size_t> allocated_bytes_;
};

}  // namespace taper::onnx
