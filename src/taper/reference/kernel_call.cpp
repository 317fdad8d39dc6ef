#include "taper/reference/kernel_call.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "taper/kernels/registry/registry.h"
#include "taper/support/error.h"
#include "taper/support/heap_allocator.h"
#include "taper/support/text.h"

namespace taper::reference {
namespace {

/// Holds a kernel's arguments, as a running program would.
class Slots {
 public:
  Slots(const ir::Node& node, std::span<const HostTensor> inputs, const ir::SizeBindings& sizes) : sizes_(sizes) {
    const ir::Values values = node.inputs();
    for (size_t i = 0; i < values.size(); ++i) inputs_.emplace(values[i], &inputs[i]);
  }

  EValue* add(const Tensor& tensor) { return slot(&tensors_.emplace_back(tensor)); }

  EValue* add(const ir::Argument& argument) {
    if (const auto* value = argument.get<ir::Value>()) return add(*value);
    if (const auto* flag = argument.get<bool>()) return slot(*flag);
    if (const auto* dim = argument.get<ir::Dim>()) return slot(sizes_.evaluate(*dim));
    if (const auto* real = argument.get<double>()) return slot(*real);
    if (const auto* text = argument.get<std::string>()) return slot(std::string_view(*text));
    if (const auto* dtype = argument.get<DType>()) return slot(static_cast<int64_t>(*dtype));
    if (const auto* values = argument.get<ir::Values>()) return add_list(*values);
    if (const auto* dims = argument.get<ir::Dims>()) return add_list(*dims);
    if (const auto* reals = argument.get<ir::Reals>()) return add_list(*reals);
    require(argument.is_none(), "a kernel cannot take {}", kind_of(argument));
    return slot();
  }

 private:
  template <class... Content>
  EValue* slot(Content... content) {
    return &slots_.emplace_back(content...);
  }

  EValue* add(ir::Value value) {
    if (!value) return slot();
    return add(inputs_.at(value)->view());
  }

  template <class Items>
  EValue* add_list(const Items& items) {
    std::vector<EValue*>& list = lists_.emplace_back();
    for (const auto& item : items) list.push_back(add(ir::Argument(item)));
    return slot(EValue::List(list));
  }

  std::unordered_map<ir::Value, const HostTensor*> inputs_;
  const ir::SizeBindings& sizes_;
  std::deque<EValue> slots_;
  std::deque<Tensor> tensors_;
  std::deque<std::vector<EValue*>> lists_;
};

}  // namespace

std::vector<HostTensor> call_kernel(const ir::Node& node, std::span<const HostTensor> inputs,
                                    const ir::SizeBindings& sizes) {
  const auto registered = kernels::registered_kernels();
  const kernels::Kernel* kernel = kernels::find_kernel(*registered, node.op().kernel());
  require(kernel, "there is no kernel {}", node.op().kernel());

  Slots slots(node, inputs, sizes);
  const ir::Arguments arguments = node.op().kernel_arguments(node.arguments());
  std::vector<EValue*> args;
  for (const ir::Argument& argument : arguments) args.push_back(slots.add(argument));

  // Results whose size the kernel decides grow on the heap, and are copied from there.
  const bool sized_by_kernel = node.op().traits().defines_size;
  HeapAllocator heap;
  std::vector<HostTensor> results;
  for (const ir::Value result : node.results()) {
    results.push_back(
        HostTensor::allocate(result.dtype(), sized_by_kernel ? Shape{0} : sizes.evaluate(result.shape())));
    args.push_back(slots.add(results.back().view()));
    if (sized_by_kernel) args.back()->tensor().allow_growth(heap);
  }

  const size_t scratch_bytes = kernel->scratch_bytes != nullptr ? kernel->scratch_bytes(args) : 0;
  HostTensor scratch = HostTensor::allocate(DType::u8, {static_cast<int64_t>(scratch_bytes)});
  check(kernel->run(args, {scratch.mutable_data<std::byte>(), scratch_bytes}));

  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& written = args[arguments.size() + i]->tensor();
    if (sized_by_kernel) results[i] = HostTensor::copy_of(written);
    require(written.shape() == results[i].shape(), "expected a result of shape {}, but the kernel gives {}",
            results[i].shape(), written.shape());
  }
  return results;
}

}  // namespace taper::reference
