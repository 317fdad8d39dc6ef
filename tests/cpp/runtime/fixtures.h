#pragma once

#include <string>
#include <vector>

#include "taper/formats/pte/writer/writer.h"
#include "taper/runtime/program.h"
#include "taper/support/error.h"
#include "taper/support/heap_allocator.h"

namespace taper::runtime::testing {

namespace draft = pte::draft;
using Floats = std::vector<float>;

inline HostTensor floats(const Floats& values) {
  return HostTensor::from_values<float>(DType::f32, {std::ssize(values)}, values);
}

inline Floats floats_in(const Tensor& tensor) { return {tensor.data<float>(), tensor.data<float>() + tensor.numel()}; }

/// A plan over vectors of floats.
struct TestPlan : draft::Plan {
  draft::Slot unplanned(int64_t size, draft::Dynamism dynamism = draft::Dynamism::fixed) {
    return add(draft::Tensor{DType::f32, {size}, dynamism});
  }
  draft::Slot input(int64_t size, draft::Dynamism dynamism = draft::Dynamism::fixed) {
    return inputs.emplace_back(unplanned(size, dynamism));
  }
  draft::Slot planned(int64_t size, uint32_t memory_id = pte::arena_memory_id) {
    if (memory_sizes.size() <= memory_id) memory_sizes.resize(memory_id + 1);
    const auto offset = static_cast<uint64_t>(memory_sizes[memory_id]);
    memory_sizes[memory_id] += size * 4;
    return add(draft::Tensor{DType::f32, {size}, draft::Dynamism::fixed, draft::Allocation{memory_id, offset}});
  }
  draft::Slot constant(const HostTensor& tensor) {
    return add(draft::Tensor{.shape = tensor.shape(), .elements = SharedBytes::of(tensor)});
  }
  draft::Slot state(const Floats& initial) {
    const draft::Slot slot = planned(std::ssize(initial), pte::state_memory_id);
    tensor(slot).elements = SharedBytes::of(floats(initial));
    return slot;
  }
  draft::Tensor& tensor(draft::Slot slot) { return std::get<draft::Tensor>(values[slot]); }

  void call(std::string op, draft::Slots args) {
    instructions.emplace_back(draft::KernelCall{std::move(op), std::move(args)});
  }
  draft::Slot sum(draft::Slot a, draft::Slot b, draft::Slot out) {
    call("aten::add.out", {a, b, add(int64_t{1}), out, out});
    return out;
  }
  draft::Slot view(draft::Slot source) {
    const draft::Slot out = unplanned(1);
    call(std::string(pte::view_operator), {source, add(draft::IntList{{add(int64_t{-1})}}), out});
    return out;
  }
};

inline SharedBytes file_of(const draft::Program& program) {
  MemorySink sink;
  pte::write_program(program, sink);
  return sink.contents();
}

class CountingAllocator final : public Allocator {
 public:
  void* allocate(size_t bytes, size_t alignment) override {
    ++requests;
    ++held;
    requested_bytes += bytes;
    return heap_.allocate(bytes, alignment);
  }
  void release(void* block) override {
    --held;
    heap_.release(block);
  }

  int requests = 0;
  int held = 0;
  size_t requested_bytes = 0;

 private:
  HeapAllocator heap_;
};

/// A program in the runtime. Failures throw.
class Loaded {
 public:
  explicit Loaded(SharedBytes contents, std::span<DelegateLoader* const> loaders = {})
      : file(std::move(contents)),
        program({.allocator = allocator,
                 .kernels = kernels::all_kernels(),
                 .loaders = loaders,
                 .memory_limit = 1 << 20,
                 .loop_limit = 100}) {
    check(program.load(check(pte::ProgramFile::open(file.bytes))));
  }
  explicit Loaded(const draft::Plan& plan) : Loaded(file_of({{plan}})) {}

  /// The first output.
  Floats call(const std::vector<Floats>& inputs, std::string_view name = "forward", Tracer* tracer = nullptr) {
    std::vector<Floats> copies = inputs;
    std::vector<Tensor> tensors;
    std::vector<EValue> arguments;
    tensors.reserve(inputs.size());
    for (Floats& input : copies) {
      tensors.emplace_back(DType::f32, Shape{std::ssize(input)}, input.data(), input.size() * 4);
      arguments.emplace_back(&tensors.back());
    }
    Method* method = program.find_method(name);
    require(method, "no such method");
    check(method->call(arguments, tracer));
    require(!method->outputs().empty() && method->outputs()[0]->kind() == EValue::Kind::tensor &&
                method->outputs()[0]->tensor().dtype() == DType::f32,
            "the first output is not a tensor of floats");
    return floats_in(method->outputs()[0]->tensor());
  }

  CountingAllocator allocator;
  SharedBytes file;
  Program program;
};

/// The message of the Error that `work` throws.
template <class Work>
std::string refusal(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "it was accepted";
}

#define EXPECT_REFUSED(work, text) EXPECT_PRED_FORMAT2(::testing::IsSubstring, text, refusal([&] { work; }))

}  // namespace taper::runtime::testing
