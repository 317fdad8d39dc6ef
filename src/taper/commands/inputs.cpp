#include "taper/commands/inputs.h"

#include <cmath>

#include "taper/commands/messages.h"
#include "taper/formats/identify/identify.h"
#include "taper/formats/npy/npy.h"
#include "taper/formats/npy/sample_folder.h"
#include "taper/support/error_context.h"
#include "taper/support/text.h"

namespace taper::commands {
namespace {

using npy::NamedArray;
using session::MethodInfo;
using session::Port;

void check_count(size_t found, const MethodInfo& method) {
  if (found == method.inputs.size()) return;
  std::vector<std::string> ports;
  for (const Port& port : method.inputs) ports.push_back(fmt::format("{}: {}", port.name, port.type));
  refuse("{} takes {} ({}), found {}; give --input FILE.npy once for each, in order", method.name,
         counted(ports.size(), "input"), join(ports), found);
}

/// The arrays of a .npz file in the method's order.
std::vector<NamedArray> ordered_arrays(const IdentifiedFile& file, const MethodInfo& method) {
  const std::vector<NamedArray> arrays = npy::read_npz(file.contents);
  check_count(arrays.size(), method);
  std::vector<std::string> names;
  for (const Port& port : method.inputs) names.push_back(port.name);
  std::vector<NamedArray> ordered = npy::in_order(arrays, names);
  for (NamedArray& array : ordered) array.name = fmt::format("{} ({})", file.path, array.name);
  return ordered;
}

/// Messages name the file that is the tensor's `origin`, if it has one.
HostTensor fit_input(const HostTensor& tensor, const Port& port, std::string_view origin = {}) {
  const bool convertible = (tensor.dtype() == DType::f64 && is_float(port.dtype)) ||
                           (tensor.dtype() == DType::f32 && port.dtype == DType::bf16);
  // The session checks a dynamic size against its range.
  const bool shape_fits = port.dynamic ? tensor.shape().rank() == port.shape.rank() : tensor.shape() == port.shape;
  require(!port.is_tensor || (shape_fits && (convertible || tensor.dtype() == port.dtype)),
          "{}{}input '{}': expected {}, found {}{}", origin, origin.empty() ? "" : ": ", port.name, port.type,
          tensor.dtype(), tensor.shape());
  if (!convertible || tensor.dtype() == port.dtype) return tensor;
  note(fmt::format("{} holds {}; converted to {} for input '{}'", origin.empty() ? "an array" : origin, tensor.dtype(),
                   port.dtype, port.name));
  return tensor.converted(port.dtype);
}

}  // namespace

void fit_inputs(std::vector<HostTensor>& inputs, const session::MethodInfo& method) {
  if (inputs.size() != method.inputs.size()) return;
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = fit_input(inputs[i], method.inputs[i]);
}

std::vector<HostTensor> read_inputs(std::span<const std::string> paths, const MethodInfo& method) {
  std::vector<NamedArray> arrays;
  for (const std::string& path : paths) {
    const IdentifiedFile file = open_file(path, {FileKind::npy, FileKind::npz});
    within(path, [&] {
      if (file.kind == FileKind::npy) return arrays.push_back({path, npy::read(file.contents)});
      require(paths.size() == 1, "a .npz file must hold all the inputs, with no other --input beside it");
      arrays = ordered_arrays(file, method);
    });
  }
  check_count(arrays.size(), method);
  std::vector<HostTensor> inputs;
  for (size_t i = 0; i < arrays.size(); ++i)
    inputs.push_back(fit_input(arrays[i].tensor, method.inputs[i], arrays[i].name));
  return inputs;
}

std::vector<std::vector<HostTensor>> read_samples(const std::string& folder, const MethodInfo& method) {
  std::vector<std::vector<HostTensor>> calls;
  within("--samples", [&] {
    for (const std::string& path : npy::samples_in(folder)) calls.push_back(read_inputs({&path, 1}, method));
  });
  return calls;
}

std::vector<HostTensor> sample_inputs(const pt2::SampleInputs& samples, const std::string& path,
                                      const MethodInfo& method) {
  require(samples.problem.empty(), "{}: {}; give --input FILE.npy for each input", path, samples.problem);
  require(samples.tensors.size() == method.inputs.size(),
          "{}: the sample holds {}, but the model takes {}; give --input FILE.npy for each", path,
          counted(samples.tensors.size(), "tensor"), counted(method.inputs.size(), "input"));
  return samples.tensors;
}

std::vector<HostTensor> made_up_inputs(const MethodInfo& method) {
  std::vector<HostTensor> inputs;
  for (const Port& port : method.inputs) {
    HostTensor& tensor = inputs.emplace_back(HostTensor::allocate(port.dtype, port.shape));
    const int64_t count = tensor.numel();
    for (int64_t i = 0; i < count; ++i) {
      store_element(tensor.mutable_data(), port.dtype, i,
                    is_float(port.dtype) ? std::sin(static_cast<double>(i)) : 1.0);
    }
  }
  return inputs;
}

}  // namespace taper::commands
