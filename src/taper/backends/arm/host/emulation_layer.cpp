// A VGF file on Arm's scenario runner, over the layer that emulates Arm's Vulkan extensions in compute shaders.

#include <algorithm>
#include <filesystem>

#include "taper/backends/arm/host/arguments.h"
#include "taper/backends/arm/host/loaders.h"
#include "taper/backends/arm/tools/tool.h"
#include "taper/backends/arm/tosa/naming.h"
#include "taper/support/error.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"

namespace taper::backends::arm {
namespace {

constexpr const char* graph_file = "graph.vgf";
constexpr const char* scenario_file = "scenario.json";

/// Puts the files of one kind in place of the template's numbered placeholders, and counts them.
size_t fill_in(std::string& scenario, std::string_view placeholder, std::string_view kind) {
  for (size_t count = 0;; ++count) {
    const std::string wanted = fmt::format("\"TEMPLATE_PATH_TENSOR_{}_{}\"", placeholder, count);
    const size_t place = scenario.find(wanted);
    if (place == std::string::npos) return count;
    scenario.replace(place + 1, wanted.size() - 2, file_names(kind, count + 1).back());
  }
}

class VgfDelegate final : public HostDelegate {
 public:
  explicit VgfDelegate(const runtime::DelegateSource& source) : runner_(Tool::scenario_runner()) {
    require(text_of(source.blob).starts_with("VGF1"), "the blob is not a VGF file of version 1");
    write_file(folder_.file(graph_file), text_of(source.blob));
    Tool::vgf_dump().run({"-i", graph_file, "-o", "template.json", "--scenario-template"}, folder_.path());
    std::string scenario(MappedFile::open(folder_.file("template.json")).text());
    inputs_ = fill_in(scenario, "INPUT", "input");
    outputs_ = fill_in(scenario, "OUTPUT", "output");
    inputs_of(source.args, inputs_, outputs_);
    write_file(folder_.file(scenario_file), scenario);
    require_vulkan();
  }

 private:
  /// An empty scenario only opens a device.
  void require_vulkan() const {
    write_file(folder_.file("empty.json"), R"({"commands": [], "resources": []})");
    const ProcessResult result = runner_.attempt({"--scenario", "empty.json"}, folder_.path());
    require(result.succeeded(),
            "Arm's emulation layer needs Vulkan: apt-get install mesa-vulkan-drivers libvulkan1. scenario-runner {}",
            result.describe());
  }

  void call(EValue::List args) override {
    write_inputs(folder_, inputs_of(args, inputs_, outputs_));
    for (const std::string& name : file_names("output", outputs_)) std::filesystem::remove(folder_.file(name));
    runner_.run({"--scenario", scenario_file}, folder_.path());
    set_outputs(args, read_outputs(folder_, outputs_));
  }

  Tool runner_;
  TemporaryFolder folder_;
  size_t inputs_ = 0, outputs_ = 0;
};

}  // namespace

HostLoader HostLoader::vgf() {
  return {vgf_backend_id, "VGF runs on Arm's emulation layer for Vulkan",
          [](const runtime::DelegateSource& source, Allocator&) -> std::unique_ptr<HostDelegate> {
            return std::make_unique<VgfDelegate>(source);
          }};
}

}  // namespace taper::backends::arm
