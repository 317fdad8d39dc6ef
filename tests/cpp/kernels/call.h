#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "taper/base/element.h"
#include "taper/kernels/kernel.h"
#include "taper/support/heap_allocator.h"

namespace taper::kernels {

/// Makes and owns the arguments of kernel calls. Each tensor has a block of its own, so ASan sees any overrun.
class Values {
 public:
  template <class T>
  EValue* of(T value) {
    return &values_.emplace_back(value);
  }
  EValue* none() { return &values_.emplace_back(); }
  EValue* integer(int64_t value) { return of(value); }
  EValue* list(std::vector<EValue*> items) { return of(EValue::List(lists_.emplace_back(std::move(items)))); }

  EValue* integers(const std::vector<int64_t>& numbers) {
    std::vector<EValue*> items;
    for (int64_t number : numbers) items.push_back(of(number));
    return list(items);
  }

  /// `elements` repeat to fill the shape.
  EValue* tensor(DType dtype, const Shape& shape, const std::vector<double>& elements) {
    const size_t bytes = shape.numel() * size_of(dtype);
    std::byte* data = blocks_.emplace_back(bytes).data();
    for (int64_t i = 0; i < shape.numel(); ++i) store_element(data, dtype, i, elements[i % elements.size()]);
    return of(&tensors_.emplace_back(dtype, shape, data, bytes));
  }

  EValue* output(DType dtype) {
    EValue* value = tensor(dtype, {0}, {});
    value->tensor().allow_growth(heap_);
    return value;
  }

 private:
  HeapAllocator heap_;
  std::deque<std::vector<std::byte>> blocks_;
  std::deque<Tensor> tensors_;
  std::deque<std::vector<EValue*>> lists_;
  std::deque<EValue> values_;
};

inline Status call(const Kernel& kernel, const std::vector<EValue*>& args) {
  std::vector<std::byte> scratch(kernel.scratch_bytes != nullptr ? kernel.scratch_bytes(args) : 0);
  return kernel.run(args, scratch);
}

inline Status call(std::string_view name, const std::vector<EValue*>& args) {
  const Kernel* kernel = find_kernel(all_kernels(), name);
  return kernel != nullptr ? call(*kernel, args) : fail(Code::unsupported, "no kernel ", name);
}

inline std::vector<double> elements_of(const EValue* value) {
  const Tensor& tensor = value->tensor();
  std::vector<double> elements(tensor.numel());
  for (int64_t i = 0; i < tensor.numel(); ++i) elements[i] = load_element<double>(tensor.data(), tensor.dtype(), i);
  return elements;
}

}  // namespace taper::kernels
