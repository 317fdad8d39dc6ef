#include <filesystem>

#include "taper/backends/arm/compile/backends.h"
#include "taper/backends/arm/compile/from_tosa.h"
#include "taper/backends/arm/tools/tool.h"
#include "taper/backends/arm/tosa/naming.h"
#include "taper/support/mapped_file.h"
#include "taper/support/output_file.h"
#include "taper/support/temporary_folder.h"

namespace taper::backends::arm {
namespace {

/// Throws NodesRefused if the converter fails.
std::vector<std::byte> converted(const Tool& converter, Bytes tosa) {
  const TemporaryFolder folder;
  write_file(folder.file("graph.tosa"), text_of(tosa));
  const ProcessResult result = converter.attempt({"-i", "graph.tosa", "-o", "graph.vgf"}, folder.path());
  if (!result.succeeded()) throw partition::NodesRefused("Arm's model converter " + result.describe());
  const std::string path = folder.file("graph.vgf");
  const SharedBytes file = std::filesystem::exists(path) ? MappedFile::open(path) : SharedBytes();
  if (!file.text().starts_with("VGF1")) converter.blame("wrote no VGF file of version 1");
  return {file.bytes.begin(), file.bytes.end()};
}

class VgfBackend final : public FromTosa {
 public:
  VgfBackend() : FromTosa({.name = "VGF", .dynamic_sizes = false}) {}

  std::string_view name() const override { return "vgf"; }

 private:
  partition::DelegateBlob package(const tosa::Graph& /*graph*/, std::vector<std::byte> file) const override {
    const Tool converter = Tool::model_converter();
    try {
      const std::vector<std::byte> vgf = converted(converter, file);
      return {.backend_id = std::string(vgf_backend_id),
              .bytes = vgf,
              .compile_specs = {{"tosa_spec", "TOSA-1.0+FP+INT+int4+int16"}, {"output_format", "vgf"}},
              .artifacts = {{".vgf", vgf}, {".tosa", file}}};
    } catch (const partition::NodesRefused&) {
      require_working(converter);
      throw;
    }
  }

  static void require_working(const Tool& converter) {
    try {
      converted(converter, trivial_file());
    } catch (const partition::NodesRefused& refusal) {
      converter.blame(fmt::format("fails on every graph: {}", refusal.what()));
    }
  }
};

}  // namespace

std::shared_ptr<const partition::Backend> vgf_backend() { return std::make_shared<VgfBackend>(); }

}  // namespace taper::backends::arm
