#include "taper/backends/arm/host/reference_model.h"

#include <algorithm>
#include <filesystem>

#include "taper/backends/arm/host/loaders.h"
#include "taper/backends/arm/tosa/naming.h"
#include "taper/support/error.h"
#include "taper/support/json_writer.h"
#include "taper/support/output_file.h"
#include "taper/support/shared_bytes.h"
#include "taper/support/text.h"

namespace taper::backends::arm {
namespace {

constexpr const char* graph_file = "graph.tosa";

std::vector<std::string> names_of(const std::vector<tosa::Port>& ports) {
  std::vector<std::string> names;
  for (const tosa::Port& port : ports) names.push_back(port.name);
  return names;
}

void require_fit(const tosa::Port& port, const HostTensor& tensor) {
  const auto fits = [](int64_t wanted, int64_t found) { return wanted == found || wanted == tosa::dynamic_size; };
  require(tensor.dtype() == port.dtype && std::ranges::equal(port.shape, tensor.shape(), fits),
          "the TOSA input '{}' is {}[{}], not {}{}", port.name, port.dtype, join(port.shape), tensor.dtype(),
          tensor.shape());
  require(tensor.numel() > 0, "TOSA has no empty tensors");
}

class TosaDelegate final : public HostDelegate {
 public:
  explicit TosaDelegate(const runtime::DelegateSource& source) : model_(source.blob) { inputs(source.args); }

 private:
  Tensors inputs(EValue::List args) const {
    return inputs_of(args, model_.signature().inputs.size(), model_.signature().outputs.size());
  }
  void call(EValue::List args) override { set_outputs(args, model_.run(inputs(args))); }

  ReferenceModel model_;
};

}  // namespace

ReferenceModel::ReferenceModel(Bytes file)
    : file_(file), signature_(tosa::read_signature(file)), model_(Tool::reference_model()) {
  const auto is_dynamic = [](const tosa::Port& port) { return std::ranges::count(port.shape, tosa::dynamic_size) > 0; };
  if (std::ranges::any_of(signature_.inputs, is_dynamic)) shape_inference_ = Tool::shape_inference();
}

std::string ReferenceModel::resolved(const TemporaryFolder& folder, const Tensors& inputs) const {
  JsonWriter request;
  request.begin_object().member("tosa_file", folder.file(graph_file)).key("shapes").begin_object();
  for (size_t i = 0; i < inputs.size(); ++i) request.key(signature_.inputs[i].name).array(inputs[i].shape());
  write_file(folder.file("shapes.json"), request.end().end().text());
  shape_inference_->run({"shapes.json"}, folder.path());
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().extension() == ".tosa" && entry.path().filename() != graph_file) return entry.path().filename();
  }
  shape_inference_->blame("wrote no file");
}

Tensors ReferenceModel::run(const Tensors& inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) require_fit(signature_.inputs[i], inputs[i]);
  const TemporaryFolder folder;
  write_file(folder.file(graph_file), text_of(file_));
  write_inputs(folder, inputs);
  JsonWriter request;
  request.begin_object().member("tosa_file", shape_inference_ ? resolved(folder, inputs) : graph_file);
  request.key("ifm_name").array(names_of(signature_.inputs));
  request.key("ifm_file").array(file_names("input", inputs.size()));
  request.key("ofm_name").array(names_of(signature_.outputs));
  request.key("ofm_file").array(file_names("output", signature_.outputs.size()));
  write_file(folder.file("run.json"), request.end().text());
  model_.run({"--test_desc", folder.file("run.json")}, folder.path());
  return read_outputs(folder, signature_.outputs.size());
}

HostLoader HostLoader::tosa() {
  return {tosa_backend_id, "TOSA runs on Arm's reference model",
          [](const runtime::DelegateSource& source, Allocator&) -> std::unique_ptr<HostDelegate> {
            return std::make_unique<TosaDelegate>(source);
          }};
}

}  // namespace taper::backends::arm
