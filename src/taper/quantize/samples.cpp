#include "taper/quantize/samples.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "taper/formats/identify/identify.h"
#include "taper/formats/npy/npy.h"
#include "taper/formats/npy/sample_folder.h"
#include "taper/support/error_context.h"
#include "taper/support/text.h"

namespace taper::quantize {
namespace {

namespace fs = std::filesystem;

bool has_nan(const HostTensor& tensor) {
  const int64_t size = is_float(tensor.dtype()) ? tensor.numel() : 0;
  for (int64_t i = 0; i < size; ++i) {
    if (std::isnan(tensor.at(i))) return true;
  }
  return false;
}

/// NumPy's defaults are not PyTorch's, and it has no bfloat16.
bool converts(DType from, DType to) {
  return from == to || (is_float(from) && is_float(to)) || (is_integer(from) && to == DType::i64);
}

bool fits(const Shape& shape, const ir::Dims& dims) {
  return std::equal(shape.begin(), shape.end(), dims.begin(), dims.end(), [](int64_t size, const ir::Dim& dim) {
    // An export says that a dynamic size is at least 2 where it merely has not tried 1.
    return size <= dim.range().max && (size >= dim.range().min || (!dim.is_static() && dim.range().min == 2));
  });
}

}  // namespace

Samples::Samples(const ir::Method& method, const std::string& folder) : method_(&method) {
  const fs::path own = fs::path(folder) / method.name;
  std::error_code ignored;
  paths_ =
      within("--calibration", [&] { return npy::samples_in(fs::is_directory(own, ignored) ? own : fs::path(folder)); });
  for (const std::string& path : paths_) read(path);
}

Samples::Samples(const ir::Method& method, const Tensors& inputs) : method_(&method) {
  const std::string name = "the archive's sample inputs";
  given_.push_back({name, within(name, [&] { return fitted(inputs); })});
}

Sample Samples::operator[](size_t index) const {
  return paths_.empty() ? given_[index] : Sample{paths_[index], read(paths_[index])};
}

Tensors Samples::read(const std::string& path) const {
  const IdentifiedFile file = open_file(path, {FileKind::npy, FileKind::npz});
  return within(path, [&] {
    if (file.kind == FileKind::npy) return fitted({npy::read(file.contents)});
    std::vector<std::string> names;
    for (size_t i = 0; i < method_->user_input_count(); ++i) names.push_back(method_->graph->inputs()[i].name());
    Tensors tensors;
    for (const npy::NamedArray& array : npy::in_order(npy::read_npz(file.contents), names))
      tensors.push_back(array.tensor);
    return fitted(tensors);
  });
}

Tensors Samples::fitted(Tensors tensors) const {
  require(tensors.size() == method_->user_input_count(),
          "the model takes {}, found {}; a sample is one .npz file with an array for each",
          counted(method_->user_input_count(), "input"), tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    const ir::Value input = method_->graph->inputs()[i];
    HostTensor& tensor = tensors[i];
    require(converts(tensor.dtype(), input.dtype()) && fits(tensor.shape(), input.shape()),
            "input '{}': expected {}, found {}{}", input.name(), input.type(), tensor.dtype(), tensor.shape());
    require(!has_nan(tensor), "input '{}' holds NaN; mend or remove this sample", input.name());
    if (tensor.dtype() != input.dtype()) tensor = tensor.converted(input.dtype());
  }
  return tensors;
}

Tensors call_with(const Sample& sample, reference::Caller& caller, const reference::Observer& observer) {
  return within(sample.name, [&] { return caller.call(sample.inputs, observer).outputs; });
}

}  // namespace taper::quantize
