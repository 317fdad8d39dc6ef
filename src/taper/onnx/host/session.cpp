#include "taper/onnx/host/session.h"

#include <algorithm>

#include "taper/onnx/format/model.h"
#include "taper/onnx/format/names.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::onnx {
namespace {

const abi::MemoryInfo* host_memory() {
  static const abi::MemoryInfo* const memory = [] {
    abi::MemoryInfo* made = nullptr;
    Library::get().call(abi::create_memory_info, abi::plain_allocator, abi::default_memory, &made);
    return made;
  }();
  return memory;
}

Owned<abi::Value> wrapped(const Library& library, Tensor& tensor) {
  return library.make(abi::release_value, abi::wrap_tensor, host_memory(), tensor.data(), tensor.bytes(),
                      tensor.shape().begin(), static_cast<size_t>(tensor.rank()), element_type(tensor.dtype()));
}

void copy_result(const Library& library, abi::Value* result, Tensor& into) {
  const Owned<abi::TensorInfo> info = library.make(abi::release_info, abi::describe, result);
  int type = 0;
  size_t rank = 0;
  library.call(abi::element_type_of, info.get(), &type);
  library.call(abi::rank_of, info.get(), &rank);
  require(type == element_type(into.dtype()) && rank <= max_rank,
          "an output of the ONNX model is not the {} tensor that the program expects", into.dtype());
  int64_t sizes[max_rank];
  library.call(abi::sizes_of, info.get(), sizes, rank);
  check(into.resize(Shape(std::span<const int64_t>(sizes, rank))));
  void* data = nullptr;
  library.call(abi::data_of, result, &data);
  std::copy_n(static_cast<const std::byte*>(data), into.bytes(), into.data<std::byte>());
}

}  // namespace

Owned<abi::Options> make_options(const Placement& placement) {
  const Library& library = Library::get();
  Owned<abi::Options> options = library.make(abi::release_options, abi::create_options);
  library.call(abi::set_threads, options.get(), placement.threads);
  // Each partition has a pool of its own, which must not keep the cores from the next.
  library.call(abi::add_setting, options.get(), "session.force_spinning_stop", "1");
  for (const auto& [key, value] : placement.settings)
    library.call(abi::add_setting, options.get(), key.c_str(), value.c_str());
  if (placement.device == nullptr || !placement.rewrites)
    library.call(abi::set_optimization, options.get(), abi::optimize_nothing);
  if (placement.device == nullptr) return options;
  library.call(abi::add_setting, options.get(), "session.disable_cpu_ep_fallback", "1");
  std::vector<abi::Text> keys, values;
  for (const auto& [key, value] : placement.provider_options) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  library.call(abi::add_provider, options.get(), library.environment(), &placement.device, size_t{1}, keys.data(),
               values.data(), keys.size());
  return options;
}

Session::Session(Bytes model, const Placement& placement)
    : session_(library_.make(abi::release_session, abi::create_session, library_.environment(), model.data(),
                             model.size(), make_options(placement).get())) {
  size_t outputs = 0;
  library_.call(abi::input_count, session_.get(), &inputs_);
  library_.call(abi::output_count, session_.get(), &outputs);
  for (size_t i = 0; i < inputs_; ++i) names_.push_back(input_name(i));
  for (size_t i = 0; i < outputs; ++i) names_.push_back(output_name(i));
  if (placement.memory.empty()) return;
  const Owned<abi::MemoryInfo> memory =
      library_.make(abi::release_memory_info, abi::name_memory, placement.memory.c_str(), abi::plain_allocator, 0,
                    abi::default_memory);
  allocator_ = library_.make(abi::release_allocator, abi::create_allocator, session_.get(), memory.get());
}

void Session::run(EValue::List args) {
  const auto is_tensor = [](const EValue* arg) { return arg->kind() == EValue::Kind::tensor; };
  require(args.size() == names_.size() && std::all_of(args.begin(), args.end(), is_tensor),
          "the ONNX model takes {} and gives {}, which the call's {} do not match", counted(inputs_, "tensor"),
          output_count(), counted(args.size(), "argument"));
  std::vector<abi::Text> names;
  for (const std::string& name : names_) names.push_back(name.c_str());
  if (allocator_) return run_in_place(args, names);
  std::vector<Owned<abi::Value>> owned;
  std::vector<abi::Value*> values(args.size());
  for (size_t i = 0; i < inputs_; ++i) values[i] = owned.emplace_back(wrapped(library_, args[i]->tensor())).get();

  library_.call(abi::run, session_.get(), nullptr, names.data(), values.data(), inputs_, names.data() + inputs_,
                output_count(), values.data() + inputs_);
  for (size_t i = inputs_; i < args.size(); ++i) owned.emplace_back(values[i], library_[abi::release_value]);
  for (size_t i = inputs_; i < args.size(); ++i) copy_result(library_, values[i], args[i]->tensor());
}

void Session::run_in_place(EValue::List args, const std::vector<abi::Text>& names) {
  std::vector<abi::Value*> values;
  for (size_t i = 0; i < args.size(); ++i) {
    const Tensor& tensor = args[i]->tensor();
    if (i == allocated_.size()) {
      allocated_.push_back(library_.make(abi::release_value, abi::allocate_tensor, allocator_.get(),
                                         tensor.shape().begin(), static_cast<size_t>(tensor.rank()),
                                         element_type(tensor.dtype())));
      allocated_bytes_.push_back(tensor.bytes());
    }
    require(tensor.bytes() == allocated_bytes_[i], "an argument in shared memory has changed its size");
    void* data = nullptr;
    library_.call(abi::data_of, values.emplace_back(allocated_[i].get()), &data);
    if (i < inputs_) std::copy_n(tensor.data<std::byte>(), tensor.bytes(), static_cast<std::byte*>(data));
  }
  library_.call(abi::run, session_.get(), nullptr, names.data(), values.data(), inputs_, names.data() + inputs_,
                output_count(), values.data() + inputs_);
  for (size_t i = inputs_; i < args.size(); ++i) copy_result(library_, values[i], args[i]->tensor());
}

}  // namespace taper::onnx
