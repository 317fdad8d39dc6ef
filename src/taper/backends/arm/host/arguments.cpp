#include "taper/backends/arm/host/arguments.h"

#include <cstring>

#include "taper/formats/npy/npy.h"
#include "taper/support/error.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"
#include "taper/support/text.h"

namespace taper::backends::arm {

Tensors inputs_of(EValue::List args, size_t inputs, size_t outputs) {
  require(args.size() == inputs + outputs, "the call has {}, and the graph {} and {}", counted(args.size(), "argument"),
          counted(inputs, "input"), counted(outputs, "output"));
  Tensors tensors;
  for (const EValue* arg : args) {
    require(arg->kind() == EValue::Kind::tensor, "an argument is not a tensor");
    const Tensor& tensor = arg->tensor();
    if (tensors.size() < inputs) tensors.emplace_back(tensor.dtype(), tensor.shape(), tensor.data(), nullptr);
  }
  return tensors;
}

void set_outputs(EValue::List args, const Tensors& results) {
  for (size_t i = 0; i < results.size(); ++i) {
    Tensor& output = args.last(results.size())[i]->tensor();
    // Neither program writes a tensor with no axes as such.
    const bool is_scalar = output.rank() == 0 && results[i].numel() == 1;
    const HostTensor result = results[i].converted(output.dtype());
    check(output.resize(is_scalar ? Shape() : result.shape()));
    std::memcpy(output.data(), result.data(), output.bytes());
  }
}

std::vector<std::string> file_names(std::string_view kind, size_t count) {
  std::vector<std::string> names;
  for (size_t i = 0; i < count; ++i) names.push_back(fmt::format("{}_{}.npy", kind, i));
  return names;
}

void write_inputs(const TemporaryFolder& folder, const Tensors& inputs) {
  const std::vector<std::string> names = file_names("input", inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    OutputFile file(folder.file(names[i]));
    npy::write(inputs[i], file);
    file.commit();
  }
}

Tensors read_outputs(const TemporaryFolder& folder, size_t count) {
  Tensors outputs;
  for (const std::string& name : file_names("output", count))
    outputs.push_back(npy::read(MappedFile::open(folder.file(name))));
  return outputs;
}

}  // namespace taper::backends::arm
