#include "taper/backends/arm/tools/tool.h"

#include <filesystem>

#include "taper/sdk/toolset.h"
#include "taper/support/environment.h"
#include "taper/support/error.h"
#include "taper/support/text.h"

namespace taper::backends::arm {
namespace {

namespace fs = std::filesystem;

/// A file of the toolset's packages. Where the user has installed those, they are beside their launchers on the PATH.
std::string packaged_file(const sdk::Toolset& toolset, std::string_view relative) {
  const fs::path launcher = find_on_path(std::string(toolset.programs.front()));
  std::error_code ignored;
  if (!launcher.empty()) {
    for (const auto& python : fs::directory_iterator(launcher.parent_path().parent_path() / "lib", ignored)) {
      const fs::path file = python.path() / "site-packages" / relative;
      if (fs::exists(file, ignored)) return fs::absolute(file);
    }
  }
  return fs::path(sdk::packages_folder(toolset)) / relative;
}

}  // namespace

Tool::Tool(std::string_view toolset, std::string_view program, std::string_view packaged)
    : toolset_(toolset), path_(find_on_path(std::string(program))), is_on_path_(!path_.empty()) {
  const sdk::Toolset& set = sdk::toolset(toolset);
  if (!is_on_path_) path_ = packaged.empty() ? sdk::find_program(set, program) : packaged_file(set, packaged);
  path_ = fs::absolute(path_);
  if (!fs::exists(path_)) blame("is missing");
}

Tool Tool::reference_model() { return {"tosa", "tosa_reference_model", "bin/tosa_reference_model"}; }
Tool Tool::shape_inference() { return {"tosa", "infer_shapes", "bin/infer_shapes"}; }
Tool Tool::model_converter() { return {"vgf", "model-converter", "model_converter/binaries/bin/model-converter"}; }
Tool Tool::vgf_dump() { return {"vgf-emulation", "vgf_dump", "vgf_lib/binaries/bin/vgf_dump"}; }

Tool Tool::vela() {
  Tool tool("vela", "vela", "");
  // Vela does no linear algebra, but NumPy would start a spinning thread on each core.
  tool.environment_ = {{"OPENBLAS_NUM_THREADS", "1"}};
  tool.require_version("5.");
  return tool;
}

Tool Tool::scenario_runner() {
  Tool tool("vgf-emulation", "scenario-runner", "scenario_runner/binaries/bin/scenario-runner");
  const std::string layer = packaged_file(sdk::toolset(tool.toolset_), "emulation_layer/deploy");
  const std::string libraries = environment_variable("LD_LIBRARY_PATH");
  // Given only their folder, some loaders stack the two layers the wrong way round.
  tool.environment_ = {{"LD_LIBRARY_PATH", layer + "/lib" + (libraries.empty() ? "" : ":" + libraries)},
                       {"VK_LAYER_PATH", fmt::format("{0}/VkLayer_Graph.json:{0}/VkLayer_Tensor.json",
                                                     layer + "/share/vulkan/explicit_layer.d")},
                       {"VK_INSTANCE_LAYERS", "VK_LAYER_ML_Graph_Emulation:VK_LAYER_ML_Tensor_Emulation"}};
  return tool;
}

/// An installed program is the pinned one, so it is not asked.
void Tool::require_version(std::string_view start) const {
  if (!is_on_path_) return;
  const ProcessResult result = attempt({"--version"}, "");
  if (!result.succeeded()) blame(result.describe());
  if (!result.output.starts_with(start))
    blame(fmt::format("is version {}, and Taper needs {}x", result.output.substr(0, result.output.find('\n')), start));
}

ProcessResult Tool::attempt(const std::vector<std::string>& arguments, const std::string& folder) const {
  ProcessRequest request{{path_}, sdk::time_limit(), environment_, folder};
  request.command.insert(request.command.end(), arguments.begin(), arguments.end());
  ProcessResult result = run_process(request);
  require(result.ending != ProcessResult::Ending::timed_out,
          "{} did not finish in {} s; TAPER_TOOL_TIMEOUT sets that limit", path_, result.code);
  return result;
}

void Tool::run(const std::vector<std::string>& arguments, const std::string& folder) const {
  if (const ProcessResult result = attempt(arguments, folder); !result.succeeded()) blame(result.describe());
}

void Tool::blame(const std::string& what) const {
  const sdk::Toolset& set = sdk::toolset(toolset_);
  const std::string name = fs::path(path_).filename();
  const std::string advice =
      is_on_path_
          ? fmt::format("That is {}. Taper is tested with {}: run `taper setup {}`, and take this one off the PATH",
                        path_, join(set.packages), set.targets.front())
          : fmt::format("If the program is damaged, remove {} and run `taper setup {}`", sdk::folder_of(set),
                        set.targets.front());
  refuse("{} {}\n{}", name, what, advice);
}

}  // namespace taper::backends::arm
