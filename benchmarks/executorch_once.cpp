// Loads a program in ExecuTorch's C++ runtime and calls it once, on one thread and on inputs of ones.
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <executorch/extension/threadpool/threadpool_guard.h>

#include <vector>

int main(int count, char** arguments) {
  using namespace executorch::extension;
  if (count != 2) return 2;
  const threadpool::NoThreadPoolGuard one_thread;
  Module module(arguments[1], Module::LoadMode::Mmap);
  const auto method = module.method_meta("forward");
  if (!method.ok()) return 1;
  std::vector<TensorPtr> tensors;
  std::vector<executorch::runtime::EValue> inputs;
  for (size_t i = 0; i < method->num_inputs(); ++i) {
    const auto input = method->input_tensor_meta(i);
    inputs.emplace_back(
        *tensors.emplace_back(ones({input->sizes().begin(), input->sizes().end()}, input->scalar_type())));
  }
  return module.forward(inputs).ok() ? 0 : 1;
}
