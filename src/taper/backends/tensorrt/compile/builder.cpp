#include "taper/backends/tensorrt/compile/builder.h"

#include <sstream>

#include "taper/backends/tensorrt/compile/profile.h"
#include "taper/onnx/format/model.h"
#include "taper/onnx/format/names.h"
#include "taper/partition/backend.h"
#include "taper/sdk/toolset.h"
#include "taper/support/environment.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"
#include "taper/support/process.h"
#include "taper/support/temporary_folder.h"

namespace taper::backends::tensorrt {
namespace {

constexpr std::string_view script =
#include "taper/backends/tensorrt/build_engine.inc"
    ;

/// One run of the script, whose opening comment describes the files.
class Attempt {
 public:
  Attempt(const std::string& python, Bytes model, const Profile& profile, size_t inputs, size_t outputs) {
    write_file(folder_.file("build_engine.py"), script);
    write_file(folder_.file("model.onnx"), text_of(model));
    write_file(folder_.file("profile.json"), to_json(profile));
    write_file(folder_.file("result.txt"), "");
    process_ = run_process(
        {.command = {python, folder_.file("build_engine.py"), std::to_string(inputs), std::to_string(outputs)},
         .time_limit = sdk::time_limit()});
    require(process_.ending != ProcessResult::Ending::timed_out,
            "TensorRT's builder {}; TAPER_TOOL_TIMEOUT sets that limit", process_.describe());
    std::istringstream lines(std::string(MappedFile::open(folder_.file("result.txt")).text()));
    for (std::string kind, subject, text;
         std::getline(lines, kind, '\t') && std::getline(lines, subject, '\t') && std::getline(lines, text);) {
      if (kind == "built") maker_ = {subject, text};
      if (const auto id = onnx::node_id_in(subject); kind == "refused" && id) refusals_.emplace_back(*id, text);
    }
  }

  bool succeeded() const { return process_.succeeded() && !maker_.flavour.empty(); }
  Engine engine() const { return {MappedFile::open(folder_.file("model.engine")), maker_}; }
  std::string failure() const { return "TensorRT's builder " + process_.describe(); }

  /// Throws NodesRefused if the parser has named any nodes. Those with another reason wait for the next attempt.
  void throw_refusal() const {
    if (refusals_.empty()) return;
    const std::string& reason = refusals_.front().second;
    std::vector<uint32_t> ids;
    for (const auto& [id, text] : refusals_) {
      if (text == reason) ids.push_back(id);
    }
    throw partition::NodesRefused("TensorRT's parser: " + reason, ids);
  }

 private:
  TemporaryFolder folder_;
  ProcessResult process_;
  Maker maker_;
  std::vector<std::pair<uint32_t, std::string>> refusals_;
};

bool has_standard_tensorrt(const std::string& python) {
  // It starts in an empty folder, since `-c` would import from the current one.
  const TemporaryFolder empty;
  const char* test = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('tensorrt'))";
  return run_process({.command = {python, "-c", test}, .folder = empty.path()}).succeeded();
}

std::string find_python() {
  if (std::string chosen = environment_variable("TAPER_TENSORRT_PYTHON"); !chosen.empty()) return chosen;
  const std::string own = find_on_path("python3");
  return !own.empty() && has_standard_tensorrt(own) ? own : sdk::python_of(sdk::toolset("tensorrt-rtx"));
}

}  // namespace

Builder::Builder() : python_(find_python()) {}

Engine Builder::build(Bytes model, const Profile& profile, size_t inputs, size_t outputs) {
  const Attempt attempt(python_, model, profile, inputs, outputs);
  if (attempt.succeeded()) return attempt.engine();
  attempt.throw_refusal();
  require_working();
  throw partition::NodesRefused(attempt.failure());
}

/// A builder that fails on every model must not pass for one that refuses every node.
void Builder::require_working() {
  if (is_working_) return;
  const std::string input = onnx::input_name(0), output = onnx::output_name(0);
  const onnx::Model relu{.inputs = {{input, DType::f32, {int64_t{4}}}},
                         .outputs = {{output, DType::f32, {int64_t{4}}}},
                         .nodes = {{"Relu", "relu", {input}, {output}}}};
  const Attempt attempt(python_, serialize(relu).bytes, {}, 1, 1);
  require(attempt.succeeded(), "{} builds no engine at all, and TAPER_TENSORRT_PYTHON can name another Python: {}",
          python_, attempt.failure());
  is_working_ = true;
}

}  // namespace taper::backends::tensorrt
